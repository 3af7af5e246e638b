// Writes one process's stack file: its call paths, and the samples and calls that refer to them.
// The log needs no thread and works on a stack of its own. What a signal handler calls here never
// calls malloc.
#pragma once

#include <mutex>

#include "collector/journal.hpp"
#include "collector/own_memory.hpp"
#include "collector/stacks/python_frames.hpp"
#include "collector/stacks/thread_state.hpp"

namespace assay::collector {

// Returns the time that RUSAGE_SELF or RUSAGE_THREAD has spent in user mode.
std::int64_t user_time_ns(int whose);

class StackLog {
 public:
  // Returns null, having noted why, if stacks cannot be walked here. A log is never destroyed.
  static StackLog* open(const Settings& settings, Journal& journal);

  // Returns the number of the calling thread's path, or 0 if the log is busy.
  std::uint32_t own_path();

  // Returns the same, and is faster where paths recur. `site` may help to tell callers apart.
  std::uint32_t own_path_from(const void* site);

  void add_call(std::uint32_t correlation);

  // Logs a sample from a signal handler. Returns false if the log is busy.
  bool add_sample(ThreadState& thread, const ucontext_t& context, chunk::CpuSample sample);

  // Like add_sample(), but for a sample that came too late for its stack to mean anything.
  bool add_overdue(ThreadState& thread, chunk::CpuSample sample);

  // Logs time that no sample stands for. `function` is where the thread began, or 0 if unknown.
  void add_unsampled(ThreadState* thread, Address function, chunk::CpuSample sample);

  void add_gap(ThreadState* thread, chunk::Gap gap, std::int64_t amount);

  void flush(bool is_last = false);

  // These lock the log across fork(): a child must not inherit libunwind in the middle of a step.
  void before_fork();
  void after_fork();

  // Lends the log's stack to a forked child, in which nothing else uses its parent's log.
  [[nodiscard]] const SpareStack& spare_stack() const { return spare_; }

 private:
  class Hold;

  struct StepHash {
    std::size_t operator()(const chunk::PathStep& step) const noexcept {
      return (step.offset * 0x9e3779b97f4a7c15 ^ step.code) * 0xd6e8feb86659fd93 + step.parent;
    }
  };

  StackLog(const Settings& settings, const FrameRules& rules, std::string path);

  std::uint32_t walk_own(const ThreadState& thread);
  std::uint32_t walk(const ThreadState& thread, const ucontext_t& context, bool was_interrupted);
  std::uint32_t number(const Stack& stack);
  void log_unsampled(Address function, chunk::CpuSample sample);
  void log_gap(chunk::Gap gap, std::int64_t amount);
  void write_if_due(std::int64_t time);
  void write(bool is_last);

  std::timed_mutex mutex_;
  std::atomic<std::uint32_t> forking_thread_ = 0;
  const FrameRules& rules_;
  SpareStack spare_;
  ucontext_t own_context_ = {};  // too large for the stack that it describes
  OutputFile file_;
  std::int64_t last_write_ = chunk::now();

  std::pmr::unsynchronized_pool_resource pool_{own_pages()};
  std::pmr::string notes_{&pool_};
  std::pmr::string steps_{&pool_};
  std::pmr::string calls_{&pool_};
  std::pmr::string samples_{&pool_};
  std::pmr::string chunks_{&pool_};

  CodeTable codes_{notes_};
  Unwinder unwinder_{rules_, codes_, &pool_};
  PythonFrames python_{codes_, &pool_};
  Stack stack_{&pool_};
  std::pmr::unordered_map<chunk::PathStep, std::uint32_t, StepHash> paths_{&pool_};
  std::pmr::vector<std::pair<chunk::PathStep, std::uint32_t>> last_path_{&pool_};
  std::uint32_t path_count_ = 0;
};

}  // namespace assay::collector
