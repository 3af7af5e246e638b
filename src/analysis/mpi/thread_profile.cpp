#include "analysis/mpi/thread_profile.hpp"

namespace assay::analysis::mpi {

using run::SpanKind;

ThreadProfiles::ThreadProfiles(const std::vector<run::Span>& spans,
                               const Shelf<Wait>::Lists& own_waits, Time period)
    : period_(period) {
  std::unordered_map<run::SpanNumber, Time> waited_until;
  for (const auto& [late, waits] : own_waits) {
    for (const Wait& wait : waits) waited_until[wait.span] = wait.until;
  }
  const bool has_real_time = std::ranges::count(spans, SpanKind::kRealSample, &run::Span::kind) > 0;
  for (run::SpanNumber number = 0; number < spans.size(); ++number) {
    const run::Span& span = spans[number];
    if (span.kind == (has_real_time ? SpanKind::kRealSample : SpanKind::kCpuSample))
      threads_[span.lane].samples.push_back({span.end, span.end - span.start, span.node});
    if (span.kind != SpanKind::kCall) continue;
    std::vector<Call>& calls = threads_[span.lane].calls;
    if (!calls.empty() && span.start < calls.back().end) continue;  // MPI itself made this call
    const auto waited = waited_until.find(number);
    calls.push_back({span.start, waited == waited_until.end() ? span.start : waited->second,
                     span.end, span.node});
  }
  for (auto& [tid, thread] : threads_) std::ranges::stable_sort(thread.samples, {}, &Sample::time);
}

// What no sample explains, such as a sleep, goes to the call that the thread made next.
void ThreadProfiles::add_gap(const Thread& thread, Time start, Time end,
                             structure::NodeId next_call, std::int64_t factor,
                             TimeByNode& sum) const {
  Time rest = end - start;
  for (auto at = std::ranges::upper_bound(thread.samples, start, {}, &Sample::time);
       at != thread.samples.end() && at->time <= end; ++at) {
    sum[at->node] += factor * at->weight;
    rest -= at->weight;
  }
  if (rest > 2 * period_) sum[next_call] += factor * rest;
}

Time ThreadProfiles::add(run::Tid thread, Time start, Time end, std::int64_t factor,
                         TimeByNode& sum) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end() || start >= end) return 0;
  const std::vector<Call>& calls = found->second.calls;
  Time busy = end - start;
  for (auto call = std::ranges::upper_bound(calls, start, {}, &Call::end);
       call != calls.end() && start < end; ++call) {
    const auto within = [&](Time time) { return std::clamp(time, start, end); };
    if (call->start > start)
      add_gap(found->second, start, within(call->start), call->node, factor, sum);
    busy -= within(call->busy_from) - within(call->start);
    sum[call->node] += factor * (within(call->end) - within(call->busy_from));
    start = call->end;
  }
  return busy;
}

structure::NodeId ThreadProfiles::call_from(run::Tid thread, Time time) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return structure::kRoot;
  const std::vector<Call>& calls = found->second.calls;
  const auto call = std::ranges::lower_bound(calls, time, {}, &Call::end);
  return call == calls.end() ? structure::kRoot : call->node;
}

}  // namespace assay::analysis::mpi
