// Counts one thread's page faults, context switches and hardware events.
//
// An event with a perf event of its own interrupts the thread where it happens. The others are read
// from getrusage() with each sample of time, so their place is an estimate. Context switches always
// are, because a signal for one would wake the thread that it puts to sleep.
#pragma once

#include <optional>

#include "collector/chunk_format.hpp"
#include "collector/stacks/perf_event.hpp"

namespace assay::collector {

// Returns the count of RUSAGE_SELF or RUSAGE_THREAD, or nothing for an event of the hardware.
std::optional<std::int64_t> count_by_kernel(chunk::Clock event, int whose);

// All but start() is safe in a signal handler.
class EventCounters {
 public:
  // Returns false if the event should interrupt, but perf does not offer it.
  bool start(chunk::Clock event, int signal);
  void stop();
  void set_signal(int signal) const;

  // Returns the event that sends its signal from this descriptor.
  [[nodiscard]] std::optional<chunk::Clock> event_of(int descriptor) const;
  [[nodiscard]] bool interrupts(chunk::Clock event) const {
    return of(event).perf.descriptor() >= 0;
  }

  // Returns how often the event has happened beyond what has been logged.
  [[nodiscard]] std::int64_t unlogged(chunk::Clock event) const;
  void add_logged(chunk::Clock event, std::int64_t count) {
    counters_[chunk::event_number(event)].logged += count;
  }

 private:
  struct Counter {
    PerfEvent perf;
    std::int64_t logged = 0;
  };

  [[nodiscard]] const Counter& of(chunk::Clock event) const {
    return counters_[chunk::event_number(event)];
  }

  std::array<Counter, chunk::kCpuEvents.size()> counters_;
};

}  // namespace assay::collector
