#include "analysis/tree/operator_paths.hpp"

#include <ranges>

#include "analysis/tree/folding.hpp"
#include "base/text.hpp"
#include "structure/ownership.hpp"

namespace assay::analysis {

using run::kNoOperator;
using run::OperatorNumber;
using structure::Frame;
using structure::FrameKind;

OperatorPaths::OperatorPaths(const run::Run& run, structure::Contexts& contexts)
    : operators_(run),
      contexts_(contexts),
      is_framework_(framework_nodes(contexts)),
      nodes_(operators_.all().size()) {}

NodeId OperatorPaths::node_of(OperatorNumber number) {
  constexpr std::size_t kMostOperators = 32;
  if (nodes_[number] != kRoot) return nodes_[number];
  const std::vector<run::Operator>& all = operators_.all();
  const OperatorNumber backward = operators_.backward_around(number);
  NodeId node = operators_.origin_of(number);

  // An operator with another path called Python, which called this one, so it is not in the chain.
  std::vector<std::string_view> names;
  for (OperatorNumber at = number; at != kNoOperator && names.size() < kMostOperators;
       at = all[at].parent) {
    if (backward == kNoOperator && all[at].path != 0 && all[at].path != node) break;
    std::string_view name = operators_.kind_of(at).name;
    base::consume(name, run::kBackwardPrefix);
    if (names.empty() || names.back() != name) names.push_back(name);
    if (at == backward) break;
  }
  if (backward != kNoOperator) names.push_back(kBackwardFrame);

  structure::Place place;
  if (contexts_.frame(node).kind == FrameKind::kLine) {
    place = contexts_.frame(node).place;
    node = contexts_.parent(node);
  }
  for (const std::string_view name : std::views::reverse(names))
    node = contexts_.child(node,
                           {FrameKind::kOperator, std::string(name), "", std::exchange(place, {})});
  return nodes_[number] = node;
}

NodeId OperatorPaths::recorded_path_of(OperatorNumber number) const {
  for (; number != kNoOperator; number = operators_.all()[number].parent) {
    if (const NodeId path = operators_.all()[number].path) return path;
  }
  return kRoot;
}

bool OperatorPaths::is_users(NodeId node) const {
  const Frame& frame = contexts_.frame(node);
  return node < is_framework_.size() && !is_framework_[node] &&
         frame.kind != FrameKind::kUnattributed && frame.kind != FrameKind::kModule &&
         frame.kind != FrameKind::kOperator && !structure::is_system_binary(frame.module);
}

std::optional<NodeId> OperatorPaths::path_at(const run::Moment& moment, NodeId own) {
  const OperatorNumber number = operators_.innermost(moment);
  if (number == kNoOperator) return std::nullopt;
  NodeId node = node_of(number);
  const NodeId above = recorded_path_of(number);
  const auto [known, is_new] = joined_.try_emplace({node, above, own});
  if (!is_new) return known->second;
  const auto is_users_python = [&](NodeId step) {
    return contexts_.frame(step).kind == FrameKind::kPython && is_users(step);
  };
  auto to_skip = std::ranges::count_if(contexts_.path_to(above), is_users_python);
  bool has_caller = false;
  for (const NodeId step : contexts_.path_to(own)) {
    Frame frame = contexts_.frame(step);
    const bool is_kept = frame.kind == FrameKind::kCall ||
                         (to_skip <= 0 && is_users(step) && (has_caller || !frame.is_detail()));
    if (is_users_python(step)) --to_skip;
    if (!is_kept) continue;
    if (!std::exchange(has_caller, true)) frame.place = {};
    node = contexts_.child(node, frame);
  }
  return known->second = node;
}

}  // namespace assay::analysis
