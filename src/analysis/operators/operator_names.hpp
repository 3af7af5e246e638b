// Knows the names of PyTorch's operators, and finds them in the names of Inductor's kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace assay::analysis {

// Returns the names without "aten::", sorted.
const std::vector<std::string_view>& aten_names();

// Returns "fused: _to_copy, mean, pow" for the kernel triton_red_fused__to_copy_mean_pow_3.
// Returns nothing for a kernel that Inductor did not name so.
std::optional<std::string> fused_operators_of(std::string_view kernel);

}  // namespace assay::analysis
