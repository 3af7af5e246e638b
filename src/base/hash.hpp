#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace assay::base {

// For cache keys and checksums. It detects damage, not tampering.
inline std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace assay::base
