#include "analysis/lint/sass/bank_mends.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "sass/lanes/costs.hpp"

namespace assay::analysis {
namespace {

using code::AccessKind;
using code::Footprint;
using sass::lanes::kWavefrontBytes;

std::set<std::uint32_t> addresses_in(const Footprint& footprint) {
  std::set<std::uint32_t> addresses;
  for (code::LaneMask rest = footprint.lanes; rest != 0; rest &= rest - 1)
    addresses.insert(footprint.addresses[std::countr_zero(rest)]);
  return addresses;
}

template <class Move>
bool is_mended_by(const AccessKind& kind, Footprint footprint, const Move& move) {
  for (std::uint32_t& address : footprint.addresses) address = move(address);
  const code::WarpCost cost = sass::lanes::cost_of(kind, footprint);
  return cost.cost == cost.ideal;
}

// The code does not show the array's shape, but a row is likely to be as long as the step that
// takes most of the lanes to another lane's address.
std::vector<std::uint32_t> likely_rows(const std::set<std::uint32_t>& addresses,
                                       std::uint32_t unit) {
  std::vector<std::uint32_t> rows;
  for (const std::uint32_t address : addresses) {
    const std::uint32_t step = address - *addresses.begin();
    const auto followed = std::ranges::count_if(
        addresses, [&](std::uint32_t from) { return addresses.contains(from + step); });
    if (step > 2 * unit && step % unit == 0 && 2 * followed >= std::ssize(addresses))
      rows.push_back(step);
  }
  std::ranges::stable_partition(rows, [](std::uint32_t row) { return row >= kWavefrontBytes / 4; });
  rows.push_back(kWavefrontBytes);
  return rows;
}

std::string padding_for(const AccessKind& kind, const Footprint& footprint, std::uint32_t origin,
                        std::uint32_t row, std::uint32_t unit) {
  for (std::uint32_t padding = unit; padding <= std::min(row / 2, kWavefrontBytes / 2);
       padding += unit) {
    const auto padded = [&](std::uint32_t at) { return at + (at - origin) / row * padding; };
    if (is_mended_by(kind, footprint, padded))
      return fmt::format("pad each row of {} bytes by {} bytes", row, padding);
  }
  return {};
}

std::string swizzle_for(const AccessKind& kind, const Footprint& footprint, std::uint32_t row,
                        std::uint32_t unit) {
  if (!std::has_single_bit(row)) return {};
  const std::uint32_t rows_together = std::max(kWavefrontBytes / row, 1U);
  const std::uint32_t span = std::min(row, kWavefrontBytes);
  for (std::uint32_t piece = unit; piece < span; piece *= 2) {
    const std::uint32_t period = span / piece;
    const auto swizzled = [&](std::uint32_t at) {
      return at ^ at / row / rows_together % period * piece;
    };
    if (!is_mended_by(kind, footprint, swizzled)) continue;
    return fmt::format("use column ^ (row{} % {}) as the column, counted in {} bytes",
                       rows_together == 1 ? "" : fmt::format(" / {}", rows_together), period,
                       piece);
  }
  return {};
}

}  // namespace

std::string mend_for_conflict(const AccessKind& kind, const Footprint& footprint) {
  const auto unit = static_cast<std::uint32_t>(std::max(kind.bytes, 4));
  const std::set<std::uint32_t> addresses = addresses_in(footprint);
  for (const std::uint32_t row : likely_rows(addresses, unit)) {
    const std::string padding = padding_for(kind, footprint, *addresses.begin(), row, unit);
    const std::string swizzle = swizzle_for(kind, footprint, row, unit);
    if (!padding.empty())
      return swizzle.empty() ? padding : fmt::format("{}, or {}", padding, swizzle);
    if (!swizzle.empty()) return fmt::format("in each row of {} bytes, {}", row, swizzle);
  }
  return "lay the data out so that neighbouring threads use neighbouring words";
}

}  // namespace assay::analysis
