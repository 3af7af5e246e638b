#include "analysis/diff/run_diff.hpp"

#include <cmath>

#include "analysis/trace/trace_subject.hpp"
#include "run/frameworks/omissions.hpp"

namespace assay::analysis {
namespace {

RunDiff diff_scopes(const run::Scope& old, const run::Scope& now, bool wants_tree,
                    std::optional<double> margin) {
  constexpr double kUsualMargin = 5;
  const auto has_only_a_tree = [](const run::Run& run) {
    return !run.has_timeline() || (run.has_paths() && !run.used_cuda());
  };
  if (wants_tree || has_only_a_tree(old.run()) || has_only_a_tree(now.run()))
    return diff_trees(old, now, margin.value_or(kUsualMargin));
  if (margin) base::fail("a margin is only for a diff of call trees (`tree`, --tree)");
  if (old.run().is_profile() || now.run().is_profile()) return diff_profiles(old, now);
  return diff_traces(old, now);
}

// Runs that leave out the same can be compared in what they hold, unless that is the sizes of
// copies, which a diff promises to compare.
void add_doubts_of_omissions(const run::Run& one, const run::Run& other, RunDiff& diff) {
  using run::Omission;
  for (const Omission omission :
       {Omission::kCopySizes, Omission::kTimeline, Omission::kDriverCalls, Omission::kEventCalls,
        Omission::kIdleCalls, Omission::kCalls, Omission::kCopies}) {
    const std::optional<std::string> why = run::first_omission(one, {omission});
    if (!why || (omission != Omission::kCopySizes && run::first_omission(other, {omission})))
      continue;
    std::visit([&](auto& any) { any.account.add_doubt(one.name() + ": " + *why); }, diff);
    return;
  }
}

// The catalogue of metrics, which says whose changes decide, has none of AMD's counters.
void add_doubt_of_unknown_counters(const run::Run& run, RunDiff& diff) {
  auto* profiles = std::get_if<ProfileDiff>(&diff);
  if (profiles == nullptr || run.fact("tool") != "rocprofv3" ||
      profiles->verdict() != Verdict::kPassed)
    return;
  if (std::ranges::any_of(profiles->launches, [](const auto& one) { return !one.moves.empty(); }))
    profiles->account.add_doubt(
        "counters moved, and Assay does not know which of AMD's are steady");
}

}  // namespace

RunDiff diff_runs(const run::Scope& old, const run::Scope& now, bool wants_tree,
                  std::optional<double> margin, bool means_own_thread) {
  constexpr run::Threads kWider = run::Threads::kOwnAndHelpers;
  if (margin && !(std::isfinite(*margin) && *margin >= 0))
    base::fail("the margin is {}, but must be a percentage", *margin);
  RunDiff diff = diff_scopes(old, now, wants_tree, margin);
  add_doubts_of_omissions(old.run(), now.run(), diff);
  add_doubts_of_omissions(now.run(), old.run(), diff);
  add_doubt_of_unknown_counters(now.run(), diff);
  if (verdict_of(diff) != Verdict::kPassed || old.is_whole() ||
      old.threads() != run::Threads::kOwn || means_own_thread)
    return diff;
  const bool has_others = std::holds_alternative<TreeDiff>(diff) ||
                          TraceSubject(old, {}).work_added_by(kWider) > 0 ||
                          TraceSubject(now, {}).work_added_by(kWider) > 0;
  if (has_others && verdict_of(diff_scopes(old.with_threads(kWider), now.with_threads(kWider),
                                           wants_tree, margin)) != Verdict::kPassed) {
    const std::string doubt =
        fmt::format("the thread of '{}' did the same, but its helper threads did not", old.path());
    std::visit([&](auto& any) { any.account.add_doubt(doubt); }, diff);
  }
  return diff;
}

}  // namespace assay::analysis
