// Puts a finding about a step into words.
#pragma once

#include "analysis/step/step_verdict.hpp"

namespace assay::report {

struct StepAdvice {
  std::string evidence;
  std::string next_step;
};

// Amounts in the words are for one step, on average.
StepAdvice advice_for(const analysis::StepFinding& finding, const analysis::StepVerdict& verdict,
                      const run::Run& run);

// Returns what makes the verdict less than true to the program as it runs alone.
std::vector<std::string> step_warnings(const analysis::StepVerdict& verdict, const run::Run& run);

}  // namespace assay::report
