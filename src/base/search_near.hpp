// Searches a sorted list for a series of values that mostly rise by little.
#pragma once

#include <algorithm>

namespace assay::base {

// Returns the place of the first item that is not `is_before`. It is fastest if that lies at `hint`
// or shortly after.
template <class Items, class IsBefore>
std::size_t partition_point_near(const Items& items, std::size_t hint, const IsBefore& is_before) {
  std::size_t low = 0;
  std::size_t high = std::min(hint, items.size());
  if (high == 0 || is_before(items[high - 1])) {
    low = high;
    for (std::size_t step = 1; high < items.size() && is_before(items[high]); step *= 2) {
      low = high + 1;
      high = std::min(high + step, items.size());
    }
  }
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (is_before(items[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace assay::base
