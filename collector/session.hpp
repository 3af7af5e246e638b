// A session is one recording in this process. It is never destroyed: other threads may hold it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <set>

#include "collector/cupti/clocks.hpp"
#include "collector/engine.hpp"
#include "collector/frameworks.hpp"
#include "collector/guest_host.hpp"
#include "collector/journal.hpp"
#include "collector/launch_filter.hpp"
#include "collector/settings.hpp"
#include "collector/stacks/stack_log.hpp"

namespace assay::collector {

class Session {
 public:
  // An injected session lasts until the process exits. Any other session lasts until stop().
  Session(Settings settings, bool is_injected);

  // Returns the session that is recording, or null.
  static Session* current();

  // Starts the session that the environment asks for, if there is one and it has not begun.
  static void begin_injected();

  // Calls begin_injected() if the collector was preloaded for CPU samples, which begin before CUDA
  // or NVTX do.
  static void begin_preloaded();

  // Starts a session that is not injected. Returns false if another session is running.
  static bool begin(Settings settings);
  static void stop();

  // Exit handlers run in reverse order. Call this after a library has made static objects that the
  // session needs in order to finish.
  static void finish_before_newer_statics();
  // Has the running session note the clocks of this GPU from now on.
  static void watch_clocks(int device);

  void start_cuda();

  // Begins to record PyTorch's operators, if they are wanted, in a process that has yet to use
  // CUDA.
  void start_operators();

  // Returns the host for a guest that records this runtime.
  Host& host_for(chunk::Runtime runtime);

  void note_libraries();
  void annotate(const Journal::Entry& entry);

  // Returns the calling thread's call path, or 0 if paths are not recorded.
  std::uint32_t own_path() { return stacks_ == nullptr ? 0 : stacks_->own_path(); }

  // Whether an NVTX range of this name limits the capture. Such a range calls hold_capture() with 1
  // when it opens, and with -1 when it closes.
  [[nodiscard]] bool is_capture_range(std::string_view name, std::string_view domain) const;
  void hold_capture(int change);

  Journal& journal() { return journal_; }
  [[nodiscard]] bool is_injected() const { return is_injected_; }
  [[nodiscard]] bool is_forked() const { return is_forked_; }

 private:
  static void begin_as_injected(Settings settings);
  static void before_fork();
  static void release_stacks();
  static void after_fork();
  static void at_exit();
  static void end_stacks();

  void start_flusher();
  void run_flusher();
  void finish_on_flusher();
  void finish();
  void apply_capture();

  Settings settings_;
  bool is_injected_;
  Journal journal_;
  LaunchFilter filter_;
  Clocks clocks_{journal_};
  StackLog* stacks_ = nullptr;
  Frameworks frameworks_;
  GuestHost guests_{settings_, journal_, stacks_, [this] { start_flusher(); }};
  bool is_forked_ = false;

  std::mutex capture_mutex_;
  std::unique_ptr<Engine> engine_;
  std::atomic<Engine*> attached_ = nullptr;
  int capture_holds_;
  bool is_capturing_ = false;

  std::mutex libraries_mutex_;
  std::set<std::string> libraries_;

  std::once_flag cuda_started_;
  std::once_flag flusher_started_;
  std::atomic<bool> has_flusher_ = false;
  std::mutex flusher_mutex_;
  std::condition_variable flusher_changed_;
  bool should_finish_ = false;
  bool has_finished_ = false;
};

}  // namespace assay::collector
