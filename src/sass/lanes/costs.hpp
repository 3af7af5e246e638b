// Counts what the addresses of one warp cost, as Nsight Compute counts it for each instruction.
#pragma once

#include "code/traffic.hpp"

namespace assay::sass::lanes {

constexpr std::uint32_t kSectorBytes = 32;
constexpr std::uint32_t kWavefrontBytes = 128;

code::WarpCost cost_of(const code::AccessKind& kind, const code::Footprint& footprint);

// Whether cost_of() is known to match the hardware for these lanes.
bool is_cost_exact(const code::AccessKind& kind, code::LaneMask lanes);

// A wavefront of an asynchronous copy takes its data from one cache line. Returns how many times
// that multiplies the wavefronts of a copy without bank conflicts, or 0 if the rule is not known.
int splits_of_copy(const code::AccessKind& kind, const code::Footprint& source);

// Whether the cost is that of an uncoalesced access, a bank conflict or a divergent constant read.
// The one sector more that a misaligned row takes does not count.
bool is_wasteful(code::Space space, double cost, double ideal);

}  // namespace assay::sass::lanes
