#include "analysis/lint/sass/bank_mends.hpp"

#include <fmt/ranges.h>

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

// Returns the steps that take most of the lanes to another lane's address. The code does not show
// the array's shape, so a step may be a row, or a row and a column as along a diagonal.
std::vector<std::uint32_t> common_steps(const std::set<std::uint32_t>& addresses,
                                        std::uint32_t unit) {
  std::vector<std::uint32_t> steps;
  for (const std::uint32_t address : addresses) {
    const std::uint32_t step = address - *addresses.begin();
    const auto followed = std::ranges::count_if(
        addresses, [&](std::uint32_t from) { return addresses.contains(from + step); });
    if (step > 2 * unit && step % unit == 0 && 2 * followed >= std::ssize(addresses))
      steps.push_back(step);
  }
  std::ranges::stable_partition(steps,
                                [](std::uint32_t step) { return step >= kWavefrontBytes / 4; });
  return steps;
}

// Returns the bytes to add after every `row` bytes, or 0 if no padding helps.
std::uint32_t padding_for(const AccessKind& kind, const Footprint& footprint, std::uint32_t origin,
                          std::uint32_t row, std::uint32_t unit) {
  for (std::uint32_t padding = unit; padding <= std::min(row / 2, kWavefrontBytes / 2);
       padding += unit) {
    const auto padded = [&](std::uint32_t at) { return at + (at - origin) / row * padding; };
    if (is_mended_by(kind, footprint, padded)) return padding;
  }
  return 0;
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

// A swizzle for rows of the wrong length leaves the array. Another access whose threads are one
// element more or less apart shows that one of the two runs along a diagonal.
bool may_be_diagonal(std::int64_t step, std::int64_t unit, const std::set<std::int64_t>& strides) {
  return std::ranges::any_of(strides, [&](std::int64_t stride) {
    return stride != step && std::abs(stride - step) <= unit;
  });
}

}  // namespace

std::string mend_for_conflict(const AccessKind& kind, const Footprint& footprint,
                              const std::set<std::int64_t>& strides) {
  const auto unit = static_cast<std::uint32_t>(std::max(kind.bytes, 4));
  const std::set<std::uint32_t> addresses = addresses_in(footprint);
  for (const std::uint32_t step : common_steps(addresses, unit)) {
    const std::uint32_t padding = padding_for(kind, footprint, *addresses.begin(), step, unit);
    const std::string swizzle =
        may_be_diagonal(step, unit, strides) ? "" : swizzle_for(kind, footprint, step, unit);
    std::vector<std::string> mends;
    if (padding > 0) {
      mends.push_back(
          fmt::format("make that {} bytes: if the step is to the next row of an array, straight or "
                      "diagonally, pad that array's rows by {} bytes",
                      step + padding, padding));
    }
    if (!swizzle.empty())
      mends.push_back(fmt::format("only if the rows are exactly {} bytes long, {}", step, swizzle));
    if (!mends.empty())
      return fmt::format(", because threads are {} bytes apart; {}", step,
                         fmt::join(mends, "; or, "));
  }
  if (const std::uint32_t padding =
          padding_for(kind, footprint, *addresses.begin(), kWavefrontBytes, unit)) {
    return fmt::format("; leave {} bytes unused after every {} bytes of the array", padding,
                       kWavefrontBytes);
  }
  return "; lay the data out so that neighbouring threads use neighbouring words";
}

}  // namespace assay::analysis
