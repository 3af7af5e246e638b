#include "sass/lanes/value.hpp"

namespace assay::sass::lanes {

Value& blend(ValuePool& pool, const Value& a, const Value& b, LaneMask from_a, LaneMask sampled,
             LaneMask unknown) {
  // Where the choice is open, a real path can only have come by the side that wrote the register.
  const LaneMask open = sampled | unknown;
  from_a = (from_a | (open & b.unset)) & ~(open & a.unset);
  const auto pick = [&](LaneMask of_a, LaneMask of_b) {
    return (of_a & from_a) | (of_b & ~from_a);
  };
  Value& value = pool.make();
  if (from_a == 0 || from_a == kAllLanes) {
    value.lanes = from_a == 0 ? b.lanes : a.lanes;
  } else {
    for (int lane = 0; lane < kLanes; ++lane)
      value.lanes[lane] = (from_a >> lane & 1) != 0 ? a.lanes[lane] : b.lanes[lane];
  }
  const LaneMask unequal = lanes_where([&](int lane) { return a.lanes[lane] != b.lanes[lane]; });
  const LaneMask matters = (unequal | a.unknown | b.unknown) & ~(a.unset | b.unset);
  value.sampled = pick(a.sampled, b.sampled) | (open & (matters | a.sampled | b.sampled));
  value.unknown = pick(a.unknown, b.unknown) | (unknown & matters);
  value.unset = pick(a.unset, b.unset);
  for (const auto& [side, lanes] : {std::pair(&a, from_a), std::pair(&b, ~from_a)}) {
    if ((lanes | unknown) == 0) continue;
    value.origins |= side->origins;
    value.spacing |= side->spacing;
    value.addends |= side->addends;
  }
  const bool has_both = open != 0 || (from_a != 0 && from_a != kAllLanes);
  if (has_both && a.addends != b.addends && (a.unset | b.unset) != kAllLanes)
    value.addends |= kChosenAddends;
  return value;
}

}  // namespace assay::sass::lanes
