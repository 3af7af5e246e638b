// Sums a scope's GPU time by PyTorch's operators and their inputs, and by its modules.
#pragma once

#include "analysis/operators/arithmetic.hpp"
#include "analysis/trace/sites.hpp"

namespace assay::analysis {

struct OperatorRow {
  std::string name;
  std::string inputs;  // the tensors, if the run has shapes
  std::int64_t count = 0;
  std::int64_t launches = 0;
  run::Time gpu_ns = 0;
  run::Time backward_ns = 0;             // the part of that in backward passes
  std::optional<Arithmetic> arithmetic;  // of all the calls together
  Site site;
};

// All the instances of one type of module, with the modules within them.
struct ModuleRow {
  std::string type;
  std::int64_t instances = 0;
  std::int64_t launches = 0;
  run::Time gpu_ns = 0;
  run::Time backward_ns = 0;
};

// Both lists have the longest first. The operators' times add up to the GPU time of the work.
struct OperatorSummary {
  std::vector<OperatorRow> operators;
  std::vector<ModuleRow> modules;
};

// Takes the scope's work, or the part of it that `is_wanted` accepts. The result is empty for a run
// without operators.
OperatorSummary summarise_operators(const run::Scope& scope, const Sites& sites,
                                    const std::function<bool(const run::Work&)>& is_wanted = {});

}  // namespace assay::analysis
