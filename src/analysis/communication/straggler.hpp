// Finds the rank that the others wait for.
#pragma once

#include "analysis/communication/communication.hpp"

namespace assay::analysis {

struct CollectiveKernel {
  const run::Collective* collective = nullptr;
  run::Time start = 0;
  run::Time end = 0;
};

// `kernels` has, for each participant of `result`, its kernels in the order of their calls.
void find_straggler(const std::vector<std::vector<CollectiveKernel>>& kernels,
                    Communication& result);

}  // namespace assay::analysis
