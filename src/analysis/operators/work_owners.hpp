// Finds the operator that started a piece of GPU work. In a graph, that is the one that was
// captured.
#pragma once

#include "run/operators.hpp"

namespace assay::analysis {

class WorkOwners {
 public:
  WorkOwners(const run::Run& run, const run::Operators& operators);

  // Returns the innermost operator, or kNoOperator.
  [[nodiscard]] run::OperatorNumber of(const run::Work& work) const;

  // Whether the work is a graph's, and the run does not show what made its node.
  [[nodiscard]] bool is_of_unseen_capture(const run::Work& work) const;

 private:
  const run::Operators& operators_;
  std::map<std::pair<run::Pid, std::int64_t>, run::OperatorNumber> by_node_;
};

}  // namespace assay::analysis
