// Makes call paths that lead from the user's Python through modules to a framework's operators.
#pragma once

#include "analysis/tree/call_tree.hpp"
#include "run/operators.hpp"

namespace assay::analysis {

// This frame stands between a forward line and the operators that undo it.
constexpr std::string_view kBackwardFrame = "(backward)";

class OperatorPaths {
 public:
  // `contexts` must hold the run's paths, and gains the new ones.
  OperatorPaths(const run::Run& run, structure::Contexts& contexts);

  // Returns the path of what happened at `moment`, if that was within an operator. `own` is the
  // path that was recorded for it; what that has of the user's code below the operator is kept.
  std::optional<NodeId> path_at(const run::Moment& moment, NodeId own);

 private:
  NodeId node_of(run::OperatorNumber number);
  [[nodiscard]] NodeId recorded_path_of(run::OperatorNumber number) const;
  [[nodiscard]] bool is_users(NodeId node) const;

  run::Operators operators_;
  structure::Contexts& contexts_;
  std::vector<bool> is_framework_;  // by node of the run's paths
  std::vector<NodeId> nodes_;       // by operator; the root until it is needed
  std::map<std::tuple<NodeId, NodeId, NodeId>, NodeId> joined_;
};

}  // namespace assay::analysis
