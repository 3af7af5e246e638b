#include "analysis/operators/work_owners.hpp"

namespace assay::analysis {

// A clone, made when a graph is instantiated or embedded, has the operator of its original.
WorkOwners::WorkOwners(const run::Run& run, const run::Operators& operators)
    : operators_(operators) {
  if (operators.all().empty()) return;
  run::SqlStatement row = run.database().query(
      "SELECT g.pid, graph_node, original_node, tid, start_ns FROM graph_nodes g "
      "JOIN call_rows c ON c.id = call_id ORDER BY call_id");
  while (row.next()) {
    const auto pid = static_cast<run::Pid>(row.integer(0));
    if (row.is_null(2)) {
      by_node_[{pid, row.integer(1)}] =
          operators.innermost({pid, static_cast<run::Tid>(row.integer(3)), row.integer(4)});
    } else if (const auto original = by_node_.find({pid, row.integer(2)});
               original != by_node_.end()) {
      by_node_[{pid, row.integer(1)}] = original->second;
    }
  }
}

run::OperatorNumber WorkOwners::of(const run::Work& work) const {
  if (const auto node = by_node_.find({work.moment.pid, work.graph_node});
      work.graph_node != 0 && node != by_node_.end())
    return node->second;
  return work.call_id == 0 ? run::kNoOperator : operators_.innermost(work.moment);
}

bool WorkOwners::is_of_unseen_capture(const run::Work& work) const {
  return work.graph_node != 0 && !by_node_.contains({work.moment.pid, work.graph_node});
}

}  // namespace assay::analysis
