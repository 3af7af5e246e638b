// Builds assertions about PyTorch's operators.
#pragma once

#include "analysis/trace/trace_assertion.hpp"

namespace assay::analysis {

// Both take a name or a glob, such as "aten::copy_" or "aten::*attention*".
TraceAssertion assert_operator_count(const std::string& glob, const Bound& bound);

// Bounds the time of the GPU work that these operators start, with that of the operators within
// them.
TraceAssertion assert_operator_time(const std::string& glob, const Bound& bound);

}  // namespace assay::analysis
