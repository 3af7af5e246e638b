#include "analysis/tree/range_weaver.hpp"

#include <ranges>

namespace assay::analysis {

using structure::FrameKind;

RangeWeaver::RangeWeaver(structure::Contexts& contexts, const run::RangeList& ranges)
    : contexts_(contexts), ranges_(ranges), kinds_(1) {
  std::map<Kind, std::uint32_t> numbers;
  for (const run::Range& range : ranges.ranges) {
    std::uint32_t parent = range.parent == run::kNoRange ? 0 : kind_of_[range.parent];
    if (kinds_[parent].depth == kDeepest) parent = kinds_[parent].parent;
    const bool is_guest = range.is_helpers && !range.is_openmps && range.parent != run::kNoRange &&
                          !ranges.ranges[range.parent].is_start_end &&
                          ranges.ranges[range.parent].tid != range.tid;
    const Kind kind = {parent, range.label, range.path, kinds_[parent].depth + 1, is_guest};
    const auto [entry, is_new] = numbers.try_emplace(kind, kinds_.size());
    if (is_new) kinds_.push_back(kind);
    kind_of_.push_back(entry->second);
  }
}

NodeId RangeWeaver::weave(NodeId path, run::RangeNumber range, std::optional<run::Tid> tid) {
  if (range == run::kNoRange) return path;
  const std::uint32_t kind = kind_of_[range];
  const run::Range& around = ranges_.ranges[range];
  if (!tid || around.is_start_end || around.is_openmps || around.tid == tid)
    return weave_own(path, kind);
  const auto [known, is_new] = grafted_.try_emplace(std::uint64_t{path} << 32 | kind);
  if (!is_new) return known->second;
  NodeId node = anchor_of(kind);
  for (const NodeId step : contexts_.path_to(path))
    node = contexts_.child(node, contexts_.frame_id(step));
  return known->second = node;
}

NodeId RangeWeaver::anchor_of(std::uint32_t kind) {
  if (kind == 0) return kRoot;
  if (const auto known = anchors_.find(kind); known != anchors_.end()) return known->second;
  return contexts_.child(anchor_of(kinds_[kind].parent),
                         {FrameKind::kRange, ranges_.labels()[kinds_[kind].label].text()});
}

NodeId RangeWeaver::weave_own(NodeId path, std::uint32_t innermost) {
  const auto [known, is_new] = woven_.try_emplace(std::uint64_t{path} << 32 | innermost);
  if (!is_new) return known->second;
  std::vector<std::uint32_t> around;
  NodeId node = kRoot;
  for (std::uint32_t at = innermost; at != 0; at = kinds_[at].parent) {
    around.push_back(at);
    if (!kinds_[at].is_guest) continue;
    node = anchor_of(kinds_[at].parent);
    break;
  }

  const std::vector<NodeId> own = contexts_.path_to(path);
  std::size_t depth = 0;
  const auto copy_until = [&](std::size_t end) {
    for (; depth < end; ++depth) node = contexts_.child(node, contexts_.frame_id(own[depth]));
  };
  for (const std::uint32_t number : std::views::reverse(around)) {
    const Kind& kind = kinds_[number];
    const std::vector<NodeId> pushed = contexts_.path_to(kind.pushed_at);
    std::size_t shared = std::ranges::mismatch(pushed, own).in1 - pushed.begin();
    if (shared == pushed.size() && shared > 0) --shared;
    copy_until(shared);
    node = contexts_.child(
        node, {FrameKind::kRange, ranges_.labels()[kind.label].text(), "",
               depth == shared && !pushed.empty() ? contexts_.frame(pushed[shared]).place
                                                  : structure::Place()});
    anchors_.try_emplace(number, node);
  }
  copy_until(own.size());
  return known->second = node;
}

NodeId RangeWeaver::node_of(run::RangeNumber range) {
  NodeId node = weave_own(ranges_.ranges[range].path, kind_of_[range]);
  while (contexts_.frame(node).kind != FrameKind::kRange) node = contexts_.parent(node);
  return node;
}

}  // namespace assay::analysis
