// Folds numbers into one, so that the collector can look up a whole stack at once.
#pragma once

#include <cstdint>

namespace assay::collector {

inline void mix(std::uint64_t& digest, std::uint64_t value) {
  digest = (digest ^ value) * 0x9e3779b97f4a7c15;
  digest ^= digest >> 29;
}

}  // namespace assay::collector
