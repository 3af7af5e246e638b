// Finds the call that put a piece of a graph's work into that graph.
#pragma once

#include <map>

#include "run/run.hpp"

namespace assay::analysis {

class GraphCaptures {
 public:
  explicit GraphCaptures(const run::Run& run);

  // Returns the call that made the work's node, or null. A clone, made when a graph is instantiated
  // or embedded, keeps the call of its original.
  [[nodiscard]] const run::Call* call_of(const run::Work& work);

 private:
  const run::Run& run_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> call_ids_;  // by process and node
  std::map<std::int64_t, std::optional<run::Call>> calls_;
};

}  // namespace assay::analysis
