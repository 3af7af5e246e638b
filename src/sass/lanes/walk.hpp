// Takes one warp through a function for one trial. Where a jump could go either way, the warp goes
// both ways, and its registers are blended where the paths meet.
#pragma once

#include <functional>

#include "sass/lanes/evaluator.hpp"
#include "sass/lanes/plan.hpp"

namespace assay::sass::lanes {

// One execution of an access.
struct Sighting {
  std::size_t site = 0;
  const Value& address;  // its low 32 bits
  Origins high_addends = 0;
  LaneMask lanes = 0;
  bool is_sure = false;  // the trial's own samples lead here
};

// Returns false if the function was too large to be walked to its end.
bool walk(Plan& plan, const Trial& trial, Words& words, ValuePool& pool,
          const std::function<void(const Sighting&)>& see);

}  // namespace assay::sass::lanes
