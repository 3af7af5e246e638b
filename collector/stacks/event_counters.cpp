#include "collector/stacks/event_counters.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace assay::collector {
namespace {

using chunk::Clock;

struct PerfSource {
  Clock event;
  std::uint32_t type;
  std::uint64_t config;
  std::uint64_t period;  // a prime, so that it keeps step with no loop
};

constexpr auto kPerfSources = std::to_array<PerfSource>({
    {Clock::kPageFaults, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 251},
    {Clock::kCycles, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 10'000'019},
    {Clock::kInstructions, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 20'000'003},
    {Clock::kCacheMisses, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 50'021},
});

}  // namespace

std::optional<std::int64_t> count_by_kernel(Clock event, int whose) {
  if (event != Clock::kPageFaults && event != Clock::kContextSwitches) return std::nullopt;
  rusage usage = {};
  ::getrusage(static_cast<decltype(RUSAGE_SELF)>(whose), &usage);
  return event == Clock::kPageFaults ? usage.ru_minflt + usage.ru_majflt
                                     : usage.ru_nvcsw + usage.ru_nivcsw;
}

bool EventCounters::start(Clock event, int signal) {
  Counter& counter = counters_[chunk::event_number(event)];
  const auto* source = std::ranges::find(kPerfSources, event, &PerfSource::event);
  if (source != kPerfSources.end()) {
    perf_event_attr wanted = {.type = source->type, .config = source->config};
    wanted.sample_period = source->period;
    wanted.exclude_kernel = 1;  // so that no signal comes within a system call
    wanted.exclude_hv = 1;
    wanted.pinned = 1;  // A counter that took turns with others would miss events in silence.
    if (counter.perf.open(wanted, signal) && counter.perf.count() < 0) counter.perf.close();
  }
  counter.logged = interrupts(event) ? 0 : count_by_kernel(event, RUSAGE_THREAD).value_or(0);
  return source == kPerfSources.end() || interrupts(event);
}

void EventCounters::stop() {
  for (Counter& counter : counters_) counter.perf.close();
}

void EventCounters::set_signal(int signal) const {
  for (const Counter& counter : counters_) counter.perf.set_signal(signal);
}

std::optional<Clock> EventCounters::event_of(int descriptor) const {
  for (const PerfSource& source : kPerfSources) {
    if (of(source.event).perf.descriptor() == descriptor) return source.event;
  }
  return std::nullopt;
}

std::int64_t EventCounters::unlogged(Clock event) const {
  const std::int64_t count = interrupts(event) ? of(event).perf.count()
                                               : count_by_kernel(event, RUSAGE_THREAD).value_or(0);
  return std::max<std::int64_t>(count - of(event).logged, 0);
}

}  // namespace assay::collector
