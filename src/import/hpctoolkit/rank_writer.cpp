#include "import/hpctoolkit/rank_writer.hpp"

#include "run/profile.hpp"
#include "run/schema.hpp"

namespace assay::importer::hpctoolkit {

RankWriter::RankWriter(run::Writer& writer) : writer_(writer) {
  run::create_rank_tables(writer.database());
  writer.set(run::kKindKey, run::kMergedKind);
}

void RankWriter::add(std::int64_t rank, std::vector<run::SparseColumn> columns,
                     const std::vector<run::Span>& spans) {
  std::erase_if(columns, [](const run::SparseColumn& column) { return column.values.empty(); });
  for (const run::SparseColumn& column : columns) add_spreads(column);
  ++ranks_;
  writer_.table("ranks").add(rank, 0, run::Value());
  writer_.database()
      .query("INSERT INTO rank_rows VALUES (?, CAST(? AS BLOB), CAST(? AS BLOB))", rank,
             run::pack_values(columns), run::pack_spans(spans))
      .next();
}

std::int64_t RankWriter::total(const std::string& metric) const {
  const auto found = metrics_.find(metric);
  return found == metrics_.end() || found->second.empty() ? 0 : found->second.begin()->second.sum;
}

void RankWriter::add_spreads(const run::SparseColumn& column) {
  constexpr std::int64_t kLargestTotal = std::int64_t{1} << 62;
  std::int64_t room = kLargestTotal - total(column.metric);
  std::map<structure::NodeId, Spread>& spreads = metrics_[column.metric];
  std::map<structure::NodeId, std::int64_t, std::greater<>> inclusive;  // children come first
  for (const auto& [node, value] : column.values) {
    room -= value;
    if (room < 0) base::fail("the sum of its {} is more than 2^62", column.metric);
    spreads[node].exclusive += value;
    inclusive[node] = value;
  }
  for (const auto& [node, value] : inclusive) {
    if (node != structure::kRoot) inclusive[writer_.paths().parent(node)] += value;
    Spread& spread = spreads[node];
    spread = {spread.exclusive, spread.sum + value, std::min(spread.min, value),
              std::max(spread.max, value), spread.ranks + 1};
  }
}

void RankWriter::finish() {
  std::int64_t id = 0;
  for (const auto& [metric, spreads] : metrics_) {
    writer_.table("metric_names").add(++id, metric, metric.ends_with("_ns") ? "ns" : "");
    for (const auto& [node, spread] : spreads) {
      writer_.table("spread_rows")
          .add(run::unless_zero(node), id, spread.exclusive, spread.sum,
               spread.ranks < ranks_ ? 0 : spread.min, spread.max);
    }
  }
}

}  // namespace assay::importer::hpctoolkit
