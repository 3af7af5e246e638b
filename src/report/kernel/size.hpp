// Prints where the bytes of GPU code go, or how that changed between two builds.
#pragma once

#include "analysis/size/size.hpp"
#include "report/format/format.hpp"

namespace assay::report {

// Text shows `most_rows` rows, and one more for the rest. JSON has them all.
std::string render_size(const analysis::SizeReport& size, const Format& format,
                        std::size_t most_rows);

}  // namespace assay::report
