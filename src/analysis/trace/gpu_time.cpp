#include "analysis/trace/gpu_time.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "run/packed/packed_rows.hpp"

namespace assay::analysis {

UntimedLaunches::UntimedLaunches(const run::Scope& scope) {
  const run::Run& run = scope.run();
  if (!run.is_profile()) return;
  scope.together().for_each_work(run::WorkKind::kLaunch, [&](std::size_t, const run::Work& work) {
    if (is_timed(run, work)) return;
    ++count;
    for (run::RangeNumber at = work.range; at != run::kNoRange; at = run.ranges().ranges[at].parent)
      range_paths.insert(run.ranges().path_of(at));
  });
}

void UntimedLaunches::add_warning(std::vector<std::string>& warnings) const {
  if (count == 0) return;
  warnings.push_back(
      fmt::format("the duration of {} was not measured, so sums of time lack it; collect "
                  "gpu__time_duration.sum",
                  base::counted(count, "launch", "launches")));
}

std::size_t known_call_count(const run::Run& run) {
  return run.rows().packed_size(run::Source::kCalls);
}

// Copies and memsets each have a call that starts no launch, unless they are in graphs.
std::size_t known_work_count(const run::Run& run) {
  const std::size_t launches = run.rows().packed_size(run::Source::kLaunches);
  return std::max(launches + launches / 4, known_call_count(run));
}

std::vector<Interval> united(std::vector<Interval> intervals) {
  const auto start_of = [](const Interval& time) { return time.start; };
  if (!std::ranges::is_sorted(intervals, {}, start_of)) std::ranges::sort(intervals, {}, start_of);
  std::size_t kept = 0;
  for (const Interval next : intervals) {
    if (kept > 0 && next.start <= intervals[kept - 1].end) {
      intervals[kept - 1].end = std::max(intervals[kept - 1].end, next.end);
    } else {
      intervals[kept++] = next;
    }
  }
  intervals.resize(kept);
  return intervals;
}

BusyTime::BusyTime(const run::Run& run) {
  for (const run::WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const run::Work& work) {
      busy_[run.gpu_of(work.moment.pid, work.device)].push_back({work.start, work.end});
    });
  }
  for (auto& [gpu, intervals] : busy_) intervals = united(std::move(intervals));
}

std::vector<Interval> BusyTime::gaps(std::int64_t gpu, Interval span) const {
  std::vector<Interval> found;
  const std::vector<Interval>& busy = busy_.at(gpu);
  auto next = std::ranges::upper_bound(busy, span.start, {}, &Interval::start);
  for (; next != busy.end() && next->start <= span.end; ++next) {
    if (next != busy.begin()) found.push_back({std::prev(next)->end, next->start});
  }
  return found;
}

std::map<std::pair<std::size_t, std::int64_t>, Interval> work_spans(const run::Scope& scope) {
  std::map<std::pair<std::size_t, std::int64_t>, Interval> spans;
  std::tuple<std::size_t, run::Pid, std::uint32_t> last;
  Interval* span = nullptr;
  for (const run::WorkKind kind : run::kWorkKinds) {
    scope.for_each_work(kind, [&](std::size_t instance, const run::Work& work) {
      if (const std::tuple key(instance, work.moment.pid, work.device);
          span == nullptr || key != last) {
        last = key;
        const std::int64_t gpu = scope.run().gpu_of(work.moment.pid, work.device);
        span = &spans.try_emplace({instance, gpu}, work.start, work.end).first->second;
      }
      *span = {std::min(span->start, work.start), std::max(span->end, work.end)};
    });
  }
  return spans;
}

}  // namespace assay::analysis
