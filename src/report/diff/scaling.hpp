// Prints the time that is lost to scaling.
#pragma once

#include "analysis/diff/scaling.hpp"
#include "report/format/json.hpp"

namespace assay::report {

// Unless `is_full`, the text leaves out the call paths that lose and gain little.
std::string scaling_text(const analysis::ScalingLoss& result, const Style& style, bool is_full);
Json scaling_json(const analysis::ScalingLoss& result);

}  // namespace assay::report
