// Lets lint pass the findings that a file has accepted, so that only new ones fail.
#pragma once

#include <filesystem>

#include "analysis/lint/lint.hpp"

namespace assay::analysis {

struct Acceptance {
  std::filesystem::path file;  // empty if nothing is accepted
  bool accepts_all = false;    // first writes today's findings into the file
};

// Lints, and moves the accepted findings from the report's list into its account.
LintReport lint_beyond_accepted(program::Program& program, const program::Selection& selection,
                                const RuleChoice& choice, const Acceptance& acceptance);

}  // namespace assay::analysis
