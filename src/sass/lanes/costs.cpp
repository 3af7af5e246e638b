// These rules were fitted to the counts of an H100, and the tests hold them to a recording of it.
#include "sass/lanes/costs.hpp"

#include <bit>

namespace assay::sass::lanes {
namespace {

using code::AccessKind;
using code::Footprint;
using code::kLanes;
using code::LaneMask;

constexpr LaneMask lane_range(int first, int count) {
  return (count == kLanes ? ~0U : (1U << count) - 1) << first;
}

int lanes_of_a_wavefront(const AccessKind& kind) {
  return static_cast<int>(kWavefrontBytes) / std::max(kind.bytes, 4);
}

int distinct_units(const Footprint& footprint, LaneMask lanes, std::uint32_t unit_bytes) {
  const int shift = std::countr_zero(unit_bytes);
  code::LaneWords units;
  std::ptrdiff_t count = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const std::uint32_t unit = footprint.addresses[std::countr_zero(lanes)] >> shift;
    if (count == 0 || units[count - 1] != unit) units[count++] = unit;
  }
  if (std::is_sorted(units.begin(), units.begin() + count)) return static_cast<int>(count);
  std::sort(units.begin(), units.begin() + count);
  return static_cast<int>(std::unique(units.begin(), units.begin() + count) - units.begin());
}

// Returns the most requests that these lanes make of one bank. An aligned wide access takes a whole
// group of banks, so its first word stands for the rest.
int busiest_bank(const AccessKind& kind, const Footprint& footprint, LaneMask lanes) {
  std::array<LaneMask, kLanes> askers = {};
  int most = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::uint32_t word = footprint.addresses[lane] / 4;
    LaneMask& earlier = askers[word % kLanes];
    LaneMask rest = kind.serialises_equal_addresses ? 0 : earlier;
    while (rest != 0 && footprint.addresses[std::countr_zero(rest)] / 4 != word) rest &= rest - 1;
    if (rest != 0) continue;
    most = earlier == 0 ? std::max(most, 1) : std::max(most, std::popcount(earlier) + 1);
    earlier |= 1U << lane;
  }
  return most;
}

// Whether each lane reads the same address as its neighbour at this distance.
bool reads_in_pairs(const Footprint& footprint, LaneMask lanes, int distance) {
  for (LaneMask rest = lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    const int other = lane ^ distance;
    if ((lanes >> other & 1) != 0 && footprint.addresses[lane] != footprint.addresses[other])
      return false;
  }
  return true;
}

// A wide access is served a half or a quarter of the warp at a time. A load serves two such groups
// at once if its lanes read in pairs, and do not conflict.
int wavefronts(const AccessKind& kind, const Footprint& footprint) {
  const int group = lanes_of_a_wavefront(kind);
  if (group == kLanes) return busiest_bank(kind, footprint, footprint.lanes);
  const bool may_join = kind.operation == code::Operation::kLoad && kind.matrices == 0;
  int count = 0;
  for (int first = 0; first < kLanes; first += 2 * group) {
    const LaneMask both = footprint.lanes & lane_range(first, 2 * group);
    const LaneMask lower = both & lane_range(first, group);
    if (may_join && (reads_in_pairs(footprint, both, 1) || reads_in_pairs(footprint, both, 2)) &&
        busiest_bank(kind, footprint, both) == 1) {
      ++count;
    } else {
      count += busiest_bank(kind, footprint, lower) + busiest_bank(kind, footprint, both & ~lower);
    }
  }
  return count;
}

}  // namespace

code::WarpCost cost_of(const AccessKind& kind, const Footprint& footprint) {
  const auto with_ideal = [&](int cost, int unit_bytes) -> code::WarpCost {
    const int dense = (std::popcount(footprint.lanes) * kind.bytes + unit_bytes - 1) / unit_bytes;
    return {cost * kind.passes, std::min(cost, dense) * kind.passes};
  };
  if (kind.space == code::Space::kShared)
    return with_ideal(wavefronts(kind, footprint), kWavefrontBytes);
  if (kind.space == code::Space::kConstant)
    return {distinct_units(footprint, footprint.lanes, 1), 1};
  return with_ideal(distinct_units(footprint, footprint.lanes, kSectorBytes), kSectorBytes);
}

bool is_cost_exact(const AccessKind& kind, LaneMask lanes) {
  if (kind.space != code::Space::kShared || kind.bytes < 16 || kind.matrices > 0 ||
      kind.operation != code::Operation::kLoad) {
    return true;
  }
  // The hardware packs the scattered lanes of a 128-bit load by a rule that is not known.
  const LaneMask from_first = lanes >> std::countr_zero(lanes) / 8 * 8;
  return from_first <= 0xff || from_first == 0xffff || lanes == 0xffffff || lanes == ~0U;
}

int splits_of_copy(const AccessKind& kind, const Footprint& source) {
  const auto has_one_line_in_each = [&](int group) {
    for (int first = 0; first < kLanes; first += group) {
      if (distinct_units(source, source.lanes & lane_range(first, group), kWavefrontBytes) > 1)
        return false;
    }
    return true;
  };
  if (has_one_line_in_each(lanes_of_a_wavefront(kind))) return 1;
  const bool has_eight_half_lines = kind.bytes == 16 && source.lanes == ~0U &&
                                    has_one_line_in_each(4) &&
                                    distinct_units(source, source.lanes, kWavefrontBytes) == 8;
  return has_eight_half_lines ? 2 : 0;
}

bool is_wasteful(code::Space space, double cost, double ideal) {
  return space == code::Space::kGlobal ? cost >= 2 * ideal && cost > ideal + 1 : cost > ideal;
}

}  // namespace assay::sass::lanes
