#include "analysis/trace/graph_captures.hpp"

namespace assay::analysis {

GraphCaptures::GraphCaptures(const run::Run& run) : run_(run) {
  run::SqlStatement row = run.database().query(
      "SELECT pid, graph_node, original_node, call_id FROM graph_nodes ORDER BY call_id");
  while (row.next()) {
    const auto original = call_ids_.find({row.integer(0), row.integer(2)});
    call_ids_[{row.integer(0), row.integer(1)}] =
        original == call_ids_.end() ? row.integer(3) : original->second;
  }
}

const run::Call* GraphCaptures::call_of(const run::Work& work) {
  if (work.graph_node == 0) return nullptr;
  const auto id = call_ids_.find({work.moment.pid, work.graph_node});
  if (id == call_ids_.end()) return nullptr;
  const auto [entry, is_new] = calls_.try_emplace(id->second);
  std::optional<run::Call>& call = entry->second;
  if (is_new) call = run_.call(id->second);
  return call ? &*call : nullptr;
}

}  // namespace assay::analysis
