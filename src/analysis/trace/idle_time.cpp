#include "analysis/trace/idle_time.hpp"

#include "base/page_faults.hpp"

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

template <class Visit>
void visit_gaps(const std::vector<Interval>& busy, Interval span, const Visit& visit) {
  run::Time free_from = span.start;
  for (auto next = std::ranges::upper_bound(busy, span.start, {}, &Interval::end);
       next != busy.end() && next->start < span.end; ++next) {
    if (next->start > free_from) visit(Interval{free_from, next->start});
    free_from = next->end;
  }
  if (free_from < span.end) visit(Interval{free_from, span.end});
}

}  // namespace

std::map<std::int64_t, run::Time> for_each_idle_gap(
    const run::Scope& scope, IdleOver over,
    const std::function<void(std::int64_t, Interval)>& visit) {
  const run::Run& run = scope.run();
  IntervalsByGpu busy;
  std::map<run::Pid, std::set<std::int64_t>> gpus_by_process;
  std::pair<run::Pid, std::uint32_t> device;
  std::vector<Interval>* of_device = nullptr;
  for (const run::WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const run::Work& work) {
      if (over == IdleOver::kRanges && !is_gpu_work(work)) return;
      if (of_device == nullptr || device != std::pair(work.moment.pid, work.device)) {
        device = {work.moment.pid, work.device};
        const std::int64_t gpu = run.gpu_of(work.moment.pid, work.device);
        of_device = &busy[gpu];
        if (busy.size() == 1) base::reserve_in_huge_pages(*of_device, known_work_count(run));
        gpus_by_process[work.moment.pid].insert(gpu);
      }
      of_device->push_back({work.start, work.end});
    });
  }
  std::map<std::int64_t, run::Time> span_ns;
  for (auto& of_gpu : spans_to_count(scope, over, gpus_by_process)) {
    const std::int64_t gpu = of_gpu.first;
    const std::vector<Interval> its_work = united(std::move(busy[gpu]));
    for (const Interval span : united(std::move(of_gpu.second))) {
      span_ns[gpu] += span.length();
      visit_gaps(its_work, span, [&](Interval gap) { visit(gpu, gap); });
    }
  }
  return span_ns;
}

std::map<std::int64_t, IdleTimes> idle_times(const run::Scope& scope, IdleOver over) {
  std::map<std::int64_t, IdleTimes> found;
  const auto spans = for_each_idle_gap(
      scope, over, [&](std::int64_t gpu, Interval gap) { found[gpu].gaps.push_back(gap); });
  for (const auto& [gpu, span_ns] : spans) found[gpu].span_ns = span_ns;
  return found;
}

}  // namespace assay::analysis
