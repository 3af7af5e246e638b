#pragma once

#include <string_view>
#include <vector>

#include "run/ranges.hpp"

namespace assay::run {

// The ranges that a path such as "solve@solver/step[0]/read*" names, in order. docs/tracing.md
// gives the rules. Raises, with the nearest paths, if there is none.
std::vector<RangeNumber> select_ranges(const RangeList& list, std::string_view path,
                                       Threads threads);

}  // namespace assay::run
