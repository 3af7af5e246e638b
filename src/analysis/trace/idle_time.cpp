#include "analysis/trace/idle_time.hpp"

namespace assay::analysis {
namespace {

using IntervalsByGpu = std::map<std::int64_t, std::vector<Interval>>;

// A range that starts no work at all leaves every GPU of its process idle.
IntervalsByGpu spans_to_count(const run::Scope& scope, IdleOver over,
                              const std::map<run::Pid, std::set<std::int64_t>>& gpus_by_process) {
  IntervalsByGpu spans;
  for (const auto& [key, span] : work_spans(scope)) spans[key.second].push_back(span);
  if (over == IdleOver::kWork || scope.is_whole()) return spans;
  IntervalsByGpu lengths;
  for (const run::RangeNumber number : scope.members()) {
    const run::Range& range = scope.run().ranges().ranges[number];
    const auto gpus = gpus_by_process.find(range.pid);
    if (gpus == gpus_by_process.end()) continue;
    for (const std::int64_t gpu : gpus->second) {
      if (spans.empty() || spans.contains(gpu)) lengths[gpu].push_back({range.start, range.end});
    }
  }
  return lengths;
}

void add_gaps(const std::vector<Interval>& busy, Interval span, std::vector<Interval>& gaps) {
  run::Time free_from = span.start;
  for (auto next = std::ranges::upper_bound(busy, span.start, {}, &Interval::end);
       next != busy.end() && next->start < span.end; ++next) {
    if (next->start > free_from) gaps.push_back({free_from, next->start});
    free_from = next->end;
  }
  if (free_from < span.end) gaps.push_back({free_from, span.end});
}

}  // namespace

std::map<std::int64_t, IdleTimes> idle_times(const run::Scope& scope, IdleOver over) {
  const run::Run& run = scope.run();
  IntervalsByGpu busy;
  std::map<run::Pid, std::set<std::int64_t>> gpus_by_process;
  for (const run::WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const run::Work& work) {
      if (over == IdleOver::kRanges && !is_gpu_work(work)) return;
      const std::int64_t gpu = run.gpu_of(work.moment.pid, work.device);
      busy[gpu].push_back({work.start, work.end});
      gpus_by_process[work.moment.pid].insert(gpu);
    });
  }
  std::map<std::int64_t, IdleTimes> found;
  for (auto& [gpu, spans] : spans_to_count(scope, over, gpus_by_process)) {
    const std::vector<Interval> its_work = united(std::move(busy[gpu]));
    IdleTimes& times = found[gpu];
    for (const Interval span : united(std::move(spans))) {
      times.span_ns += span.length();
      add_gaps(its_work, span, times.gaps);
    }
  }
  return found;
}

}  // namespace assay::analysis
