// Interrupts every thread by a timer of its own, and logs its stack.
#pragma once

#include <csignal>

#include "collector/stacks/stack_log.hpp"

namespace assay::collector {

class CpuSampler {
 public:
  // Starts sampling with the calling thread. A sampler is never destroyed.
  static void start(const Settings& settings, Journal& journal, StackLog& log);

  // Returns the sampler, or null if this process is not being sampled.
  static CpuSampler* current();

  // Forgets the sampler. A forked child must call this, because it has none of its parent's timers.
  static void abandon();

  // Returns the signal that samples the calling thread, after moving it to the chosen one.
  static int own_signal();

  void add_this_thread(Address start_routine);

  // Returns false in a child of vfork(), which shares its parent's memory.
  [[nodiscard]] bool is_own_process() const;

  // Whether a sample can come in the middle of a system call. A CPU timer waits for its end.
  [[nodiscard]] bool interrupts_calls() const { return interrupts_calls_; }

  // Call this before the action for SIGCHLD changes. The kernel charges nobody for the children of
  // a process that ignores that signal.
  void check_for_ignored_children();

  // Writes all that is known, before the process ends or becomes another program.
  void settle();
  void stop();

 private:
  struct EventTotal {
    std::atomic<std::int64_t> logged = 0;
    std::atomic<bool> has_lacked_perf = false;
  };

  CpuSampler(const Settings& settings, Journal& journal, StackLog& log);

  static void on_signal(int signal, siginfo_t* info, void* context);
  static void end_thread(ThreadState& thread);

  bool start_timers(ThreadState& thread) const;
  bool start_timer(ThreadState& thread, chunk::Clock clock) const;
  bool start_perf_event(ThreadState& thread) const;
  void start_events(ThreadState& thread);
  void move_to_chosen_signal(ThreadState& thread, sigset_t& mask) const;
  void sample(ThreadState& thread, chunk::Clock clock, const ucontext_t& context);
  void sample_events(ThreadState& thread, chunk::Clock cause, const ucontext_t& context);
  void log_remaining_events(ThreadState& thread);
  void settle_events(ThreadState* thread);
  [[nodiscard]] bool is_overdue(std::int64_t cpu_ns, std::int64_t threads = 1) const;

  const Settings& settings_;
  Journal& journal_;
  StackLog& log_;
  pid_t process_;
  bool interrupts_calls_;
  std::atomic<std::int64_t> accounted_cpu_ns_;
  std::atomic<std::int64_t> thread_count_ = 0;
  std::atomic<std::int64_t> ended_threads_ = 0;
  std::atomic<bool> has_lacked_perf_ = false;
  std::atomic<bool> has_ignored_children_ = false;
  std::array<EventTotal, chunk::kCpuEvents.size()> events_;
};

}  // namespace assay::collector
