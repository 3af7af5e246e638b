// Looks for a padding or a swizzle that removes a bank conflict, by trying each on the addresses.
#pragma once

#include <string>

#include "code/traffic.hpp"

namespace assay::analysis {

// Returns a clause that says what to do, such as "pad each row of 128 bytes by 4 bytes".
std::string mend_for_conflict(const code::AccessKind& kind, const code::Footprint& footprint);

}  // namespace assay::analysis
