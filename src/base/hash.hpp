#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace assay::base {

// For cache keys and checksums. It detects damage, not tampering.
inline std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

using Digest = std::pair<std::uint64_t, std::uint64_t>;

// Wide enough that equal digests stand for equal bytes.
inline Digest digest(std::string_view bytes) {
  const XXH128_hash_t wide = XXH3_128bits(bytes.data(), bytes.size());
  return {wide.low64, wide.high64};
}

}  // namespace assay::base
