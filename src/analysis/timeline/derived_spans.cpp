#include "analysis/timeline/derived_spans.hpp"

#include "analysis/trace/graph_captures.hpp"
#include "analysis/trace/idle_time.hpp"
#include "base/text.hpp"
#include "run/operators.hpp"

namespace assay::analysis {
namespace {

using run::RangeNumber;
using structure::FrameKind;

// Returns for each range itself, or its ancestor if it lies too deep to deserve a row.
std::vector<RangeNumber> shallow_ancestors(const std::vector<run::Range>& ranges) {
  constexpr std::size_t kMostLevels = 4;
  std::vector<RangeNumber> shown;
  std::vector<std::size_t> depths;
  for (const run::Range& range : ranges) {
    depths.push_back(range.parent == run::kNoRange ? 0 : depths[range.parent] + 1);
    shown.push_back(depths.back() < kMostLevels ? static_cast<RangeNumber>(shown.size())
                                                : shown[range.parent]);
  }
  return shown;
}

}  // namespace

void add_projected_ranges(const run::Scope& scope, structure::Contexts& contexts,
                          std::vector<run::Span>& spans) {
  const run::RangeList& list = scope.ranges();
  if (list.ranges.empty()) return;
  const std::vector<RangeNumber> shown = shallow_ancestors(list.ranges);
  GraphCaptures captures(scope.run());
  // By the launch of a graph (or 0), the range and the stream, which puts outer spans first.
  std::map<std::tuple<std::int64_t, RangeNumber, std::uint32_t>, Interval> extents;
  auto last = extents.end();
  for (const run::WorkKind kind : run::kWorkKinds) {
    scope.together().for_each_work(kind, [&](std::size_t, const run::Work& work) {
      const auto extend = [&](std::int64_t launch, RangeNumber range) {
        const std::tuple key(launch, range, work.stream);
        if (last == extents.end() || last->first != key)
          last = extents.try_emplace(key, work.start, work.end).first;
        Interval& time = last->second;
        time = {std::min(time.start, work.start), std::max(time.end, work.end)};
      };
      if (!is_gpu_work(work)) return;
      if (work.range != run::kNoRange) {
        for (RangeNumber at = shown[work.range]; at != run::kNoRange; at = list.ranges[at].parent)
          extend(0, at);
      }
      const run::Call* capture = captures.call_of(work);
      if (capture == nullptr) return;
      const RangeNumber range = scope.range_at(capture->moment, capture->range);
      if (range != run::kNoRange && range != work.range) extend(work.call_id, range);
    });
  }
  // A graph that was captured within one range, such as a warm-up, is not divided by it.
  std::map<std::int64_t, std::set<RangeNumber>> ranges_by_launch;
  for (const auto& [key, time] : extents)
    ranges_by_launch[std::get<0>(key)].insert(std::get<1>(key));
  for (const auto& [key, time] : extents) {
    const auto& [launch, range, stream] = key;
    if (launch != 0 && ranges_by_launch[launch].size() == 1) continue;
    spans.push_back({run::SpanKind::kRange, list.ranges[range].pid, stream, time.start, time.end,
                     contexts.child(kRoot, {FrameKind::kRange, list.label_of(range).text()})});
  }
}

void add_operator_spans(const run::Scope& scope, structure::Contexts& contexts,
                        std::vector<run::Span>& spans) {
  const run::Operators operators(scope.run());
  std::vector<NodeId> nodes;
  std::vector<bool> hides_inner;
  for (const run::OperatorKind& kind : operators.kinds()) {
    std::string_view name = kind.name;
    hides_inner.push_back(base::consume(name, run::kBackwardPrefix) || name.starts_with("aten::"));
    nodes.push_back(contexts.child(kRoot, {FrameKind::kOperator, std::string(name)}));
  }
  std::vector<bool> is_inner;
  const run::Scope all = scope.together();
  for (const run::Operator& entry : operators.all()) {
    is_inner.push_back(entry.parent != run::kNoOperator &&
                       (is_inner[entry.parent] || hides_inner[operators.all()[entry.parent].kind]));
    if (is_inner.back()) continue;
    all.for_each_instance_at(entry.moment, [&](std::size_t) {
      spans.push_back({run::SpanKind::kRange, entry.moment.pid, entry.moment.tid, entry.moment.time,
                       entry.end, nodes[entry.kind]});
    });
  }
}

}  // namespace assay::analysis
