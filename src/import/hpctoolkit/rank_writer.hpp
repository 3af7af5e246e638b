// Writes ranks that share one tree of paths as a merged run.
#pragma once

#include "run/ranks.hpp"
#include "run/writer.hpp"

namespace assay::importer::hpctoolkit {

class RankWriter {
 public:
  explicit RankWriter(run::Writer& writer);

  // Keeps this metric in the run even if no rank has a value of it.
  void declare(const std::string& metric) { metrics_[metric]; }

  void add(std::int64_t rank, std::vector<run::SparseColumn> columns,
           const std::vector<run::Span>& spans);

  [[nodiscard]] bool has(const std::string& metric) const { return metrics_.contains(metric); }
  [[nodiscard]] bool has_metrics() const { return !metrics_.empty(); }
  [[nodiscard]] std::int64_t total(const std::string& metric) const;

  void finish();

 private:
  struct Spread {
    std::int64_t exclusive = 0;
    std::int64_t sum = 0;
    std::int64_t min = INT64_MAX;  // among the ranks that have a value
    std::int64_t max = 0;
    std::int64_t ranks = 0;
  };

  void add_spreads(const run::SparseColumn& column);

  run::Writer& writer_;
  std::map<std::string, std::map<structure::NodeId, Spread>> metrics_;
  std::int64_t ranks_ = 0;
};

}  // namespace assay::importer::hpctoolkit
