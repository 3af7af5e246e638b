// Looks for a padding or a swizzle that removes a bank conflict, by trying each on the addresses.
#pragma once

#include <set>
#include <string>

#include "code/traffic.hpp"

namespace assay::analysis {

// Returns the rest of a sentence about the conflict: its cause if that is known, a semicolon, and
// what to do. `strides` are the distances between threads in all the function's shared accesses.
std::string mend_for_conflict(const code::AccessKind& kind, const code::Footprint& footprint,
                              const std::set<std::int64_t>& strides);

}  // namespace assay::analysis
