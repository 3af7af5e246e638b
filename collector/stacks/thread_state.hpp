// Holds what the collector keeps for one thread. The state is not thread_local: in a shared
// library, using a thread_local may call malloc, which a signal handler must not do.
#pragma once

#include <atomic>
#include <ctime>
#include <memory>
#include <optional>

#include "collector/stacks/event_counters.hpp"
#include "collector/stacks/path_memo.hpp"
#include "collector/stacks/signal_stack.hpp"

namespace assay::collector {

struct ThreadState {
  // Returns null unless own() has been called on this thread. Safe in a signal handler.
  static ThreadState* find();
  static ThreadState& own();

  std::uint32_t tid = 0;
  AddressRange stack;
  std::atomic<bool> is_logging = false;  // so a signal handler must keep out of the stack log
  std::uint32_t last_correlation = 0;
  std::unique_ptr<PathMemo> paths;

  // The remaining fields serve CPU sampling.
  Address start_routine = 0;
  std::optional<SignalStack> signal_stack;
  std::atomic<int> signal = 0;
  std::array<timer_t, 2> timers = {};
  std::size_t timer_count = 0;
  PerfEvent perf_clock;
  EventCounters events;
  bool has_full_period = false;
  std::int64_t sampled_cpu_ns = 0;
  std::int64_t sampled_user_ns = 0;
  std::int64_t sampled_real_ns = 0;
  std::int64_t rests_until = 0;
  void (*at_end)(ThreadState&) = nullptr;
};

}  // namespace assay::collector
