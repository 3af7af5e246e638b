// Each expected count is what Nsight Compute counted on an H100 for these very addresses.
#include "sass/lanes/costs.hpp"

#include <gtest/gtest.h>

namespace assay::sass::lanes {
namespace {

using code::Operation;

// `element_of` gives the element that a lane accesses, or -1 if the lane is off.
int wavefronts_of(Operation operation, int bytes, int (*element_of)(int)) {
  code::Footprint footprint;
  for (int lane = 0; lane < code::kLanes; ++lane) {
    if (element_of(lane) < 0) continue;
    footprint.lanes |= 1U << lane;
    footprint.addresses.at(lane) = element_of(lane) * bytes;
  }
  return cost_of({code::Space::kShared, operation, bytes}, footprint).cost;
}

TEST(WarpCosts, WideSharedAccessesAreServedAsOnAnH100) {
  struct Row {
    int (*element_of)(int);
    std::array<int, 5> counts;  // loads of 4, 8 and 16 bytes, then stores of 8 and 16
  };
  const std::vector<Row> rows = {
      {[](int lane) { return lane; }, {1, 2, 4, 2, 4}},
      {[](int /*lane*/) { return 0; }, {1, 1, 2, 2, 4}},
      {[](int lane) { return lane * 8; }, {8, 16, 32, 16, 32}},
      {[](int lane) { return lane / 2; }, {1, 1, 2, 2, 4}},
      {[](int lane) { return lane % 2 * 8; }, {1, 1, 8, 2, 8}},
      {[](int lane) { return lane % 4; }, {1, 2, 4, 2, 4}},
      {[](int lane) { return lane % 2 + lane / 4 * 2; }, {1, 1, 2, 2, 4}},
      {[](int lane) { return lane / 3 * 8; }, {3, 6, 13, 6, 13}},
      {[](int lane) { return lane < 16 ? lane / 2 : lane; }, {1, 2, 3, 2, 4}},
      {[](int lane) { return lane % 8 * 4 + lane / 8; }, {1, 4, 16, 4, 16}},
      {[](int lane) { return lane < 24 ? lane * 8 : -1; }, {6, 12, 24, 12, 24}},
  };
  for (const auto& [element_of, counts] : rows) {
    const std::array predicted = {wavefronts_of(Operation::kLoad, 4, element_of),
                                  wavefronts_of(Operation::kLoad, 8, element_of),
                                  wavefronts_of(Operation::kLoad, 16, element_of),
                                  wavefronts_of(Operation::kStore, 8, element_of),
                                  wavefronts_of(Operation::kStore, 16, element_of)};
    EXPECT_EQ(predicted, counts);
  }
}

}  // namespace
}  // namespace assay::sass::lanes
