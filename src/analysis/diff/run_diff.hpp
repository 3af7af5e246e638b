// Chooses the diff that suits two runs.
#pragma once

#include <variant>

#include "analysis/diff/profile_diff.hpp"
#include "analysis/diff/trace_diff.hpp"
#include "analysis/diff/tree_diff.hpp"

namespace assay::analysis {

using RunDiff = std::variant<TraceDiff, ProfileDiff, TreeDiff>;

// Compares two runs. For trees, `margin` is the percentage of time that counts as no change.
// Scopes that leave helpers out cannot be told the same if those differ, unless `means_own_thread`.
RunDiff diff_runs(const run::Scope& old, const run::Scope& now, bool wants_tree,
                  std::optional<double> margin, bool means_own_thread = false);

inline Verdict verdict_of(const RunDiff& diff) {
  return std::visit([](const auto& any) { return any.verdict(); }, diff);
}

}  // namespace assay::analysis
