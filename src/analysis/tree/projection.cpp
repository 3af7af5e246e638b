#include "analysis/tree/projection.hpp"

namespace assay::analysis {
namespace {

Column sum_by_row(const Column& by_node, const Projection::Links& links, NodeId rows) {
  Column sums(rows);
  for (const auto& [node, row] : links) sums[row] += node < by_node.size() ? by_node[node] : 0;
  return sums;
}

Column inclusive_by_row(const CallTree& tree, const Projection& projection,
                        const Column& exclusive) {
  return sum_by_row(inclusive_of(tree.contexts, exclusive), projection.inclusive, projection.rows);
}

}  // namespace

void for_each_rank(
    const CallTree& tree, const Projection& projection, const std::vector<std::string>& metrics,
    const std::function<void(std::size_t, const std::string&, const Column&)>& visit) {
  std::size_t place = 0;
  for (const std::int64_t rank : run::ranks_of(*tree.merged)) {
    const std::vector<run::SparseColumn> columns = run::values_of_rank(*tree.merged, rank);
    for (const std::string& metric : metrics) {
      const auto found = std::ranges::find(columns, metric, &run::SparseColumn::metric);
      visit(place, metric,
            inclusive_by_row(tree, projection,
                             found == columns.end() ? Column() : tree.from_stored(dense(*found))));
    }
    ++place;
  }
}

Projected project(const CallTree& tree, const Projection& projection) {
  Projected result;
  std::vector<std::string> metrics;
  for (const auto& [metric, column] : tree.exclusive) {
    metrics.push_back(metric);
    result.metrics[metric] = {inclusive_by_row(tree, projection, column),
                              sum_by_row(column, projection.exclusive, projection.rows)};
  }
  if (!tree.merged) return result;
  for_each_rank(tree, projection, metrics,
                [&](std::size_t place, const std::string& metric, const Column& own) {
                  RowValues& values = result.metrics[metric];
                  if (place == 0) values.min = values.max = own;
                  for (NodeId row = 0; row < projection.rows; ++row) {
                    values.min[row] = std::min(values.min[row], own[row]);
                    values.max[row] = std::max(values.max[row], own[row]);
                  }
                  result.ranks = static_cast<std::int64_t>(place) + 1;
                });
  return result;
}

}  // namespace assay::analysis
