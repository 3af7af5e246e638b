// Finds the step that a process repeats, from the order of its kernels alone.
#pragma once

#include "analysis/step/activity.hpp"

namespace assay::analysis {

struct Repetition {
  std::vector<Interval> steps;  // one after another, without start-up, warm-up and autotuning
  std::uint32_t first_kernel = 0;
};

// Returns no steps if nothing repeats.
Repetition find_repetition(const run::Run& run, const Activity& activity);

// Returns how many of the first steps are slower than the rest, as those of a warm-up are.
std::size_t slow_first_steps(const std::vector<Interval>& steps);

}  // namespace assay::analysis
