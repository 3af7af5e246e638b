#include "analysis/diff/trace_diff.hpp"

#include <utility>

#include "analysis/step/step_verdict.hpp"
#include "analysis/trace/idle_time.hpp"
#include "analysis/trace/range_tree.hpp"
#include "analysis/trace/run_ledger.hpp"
#include "run/api.hpp"
#include "run/range_loss.hpp"

namespace assay::analysis {
namespace {

using run::WorkKind;
using SideOf = std::int64_t OldAndNew::*;

// PyTorch numbers the steps from the start of the program, so two traces seldom have the same.
std::string without_step_numbers(std::string path) {
  constexpr std::string_view kStep = "ProfilerStep#";
  if (!path.starts_with(kStep)) return path;
  const std::size_t end = std::min(path.find_first_not_of("0123456789", kStep.size()), path.size());
  return path.replace(kStep.size(), end - kStep.size(), "*");
}

class RangeComparison {
 public:
  RangeComparison() { row_for(""); }

  void add(const run::Scope& some, SideOf side) {
    const run::Scope scope = some.together();
    const run::Run& run = scope.run();
    const RangeTree tree = gather_ranges(scope);
    std::vector<std::size_t> rows;
    for (const RangeNode& node : tree.nodes) {
      RangeDiff& row = diff_.ranges[rows.emplace_back(row_for(without_step_numbers(node.path)))];
      row.instances.*side += node.instances;
      row.wall_ns.*side += node.wall_ns;
      row.gpu_ns.*side += node.gpu_ns;
    }
    std::vector<run::RangeNumber> listed;
    for (run::RangeNumber range = 0; range < tree.node_of.size(); ++range) {
      if (tree.node_of[range] != RangeTree::kNoNode) listed.push_back(range);
    }
    const run::RangeIndex index(run.ranges().ranges, listed, scope.threads());
    const auto row_of = [&](const run::Moment& moment) {
      const run::RangeNumber range = index.innermost(moment);
      return range == run::kNoRange ? 0 : rows[tree.node_of[range]];
    };
    add_calls(scope, side, row_of);
    add_work(scope, side, row_of);
    diff_.ranges.front().instances.*side = 1;
    diff_.instances.*side = std::ssize(scope.members());
    for (const RangeNode& node : tree.nodes) {
      if (node.depth == 0 && !scope.is_whole()) diff_.ranges.front().wall_ns.*side += node.wall_ns;
    }

    diff_.account.overlay(account_of({scope, {}}, HarmlessGaps().with({Gap::kLostPathsOrSamples})));
    for (const std::string& doubt : run::with_range_doubts({}, scope))
      diff_.account.add_doubt(run.name() + ": " + doubt);
  }

  TraceDiff finish() && {
    for (const auto& [key, count] : counts_) {
      const auto& [row, kind, name] = key;
      if (count.old != count.now)
        diff_.ranges[row].changes.push_back({kind, binary::name_of(name), count});
    }
    for (const auto& [key, work] : work_) {
      diff_.work.push_back({key.first, binary::name_of(key.second), work.count, work.gpu_ns});
    }
    std::ranges::stable_sort(diff_.work, std::greater(), [](const WorkDiff& work) {
      return std::abs(work.gpu_ns.now - work.gpu_ns.old);
    });
    return std::move(diff_);
  }

 private:
  std::size_t row_for(const std::string& path) {
    const auto [entry, is_new] = rows_.try_emplace(path, diff_.ranges.size());
    if (is_new) diff_.ranges.push_back({path});
    return entry->second;
  }

  // Counts the calls, except incidental ones, which vary with the tool and with first launches.
  template <class RowOf>
  void add_calls(const run::Scope& scope, SideOf side, const RowOf& row_of) {
    std::map<std::tuple<std::size_t, std::size_t, bool>, std::int64_t> counts;
    scope.for_each_call([&](std::size_t, const run::Call& call) {
      ++counts[{row_of(call.moment), call.name, call.result != 0}];
    });
    for (const auto& [key, count] : counts) {
      const auto& [row, number, has_failed] = key;
      const std::string& name = scope.run().call_names()[number];
      if (!scope.run().has_role(number, run::Role::kIncidental))
        counts_[{row, has_failed ? "failed_call" : "call", name}].*side += count;
    }
    // Count the waits that copies and memsets imply. The other synchronisations show as calls.
    scope.for_each_row(
        "r.pid, r.tid, r.start_ns, reason",
        "(SELECT * FROM synchronisations WHERE reason GLOB '* memory')",
        [&](std::size_t, const run::SqlStatement& row) {
          const run::Moment moment = {static_cast<run::Pid>(row.integer(0)),
                                      static_cast<run::Tid>(row.integer(1)), row.integer(2)};
          ++(counts_[{row_of(moment), "synchronisation", std::string(row.text(3))}].*side);
        });
  }

  template <class RowOf>
  void add_work(const run::Scope& scope, SideOf side, const RowOf& row_of) {
    const run::Run& run = scope.run();
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> launches;
    std::vector<WorkDiff*> by_kernel(run.kernels().size());
    const auto totals_for = [&](const run::Work& work) -> WorkDiff& {
      if (work.kind != WorkKind::kLaunch) return work_[{name_of(work.kind), run.name_of(work)}];
      WorkDiff*& known = by_kernel[work.kernel];
      if (known == nullptr)
        known = &work_[{"launch", binary::stable_name(run.kernels()[work.kernel].mangled)}];
      return *known;
    };
    for (const WorkKind kind : run::kWorkKinds) {
      scope.for_each_work(kind, [&](std::size_t, const run::Work& work) {
        const std::size_t row = row_of(work.moment);
        if (is_gpu_work(work)) {
          WorkDiff& totals = totals_for(work);
          ++(totals.count.*side);
          totals.gpu_ns.*side += work.end - work.start;
          diff_.ranges.front().gpu_ns.*side += work.end - work.start;
        }
        if (kind == WorkKind::kLaunch) {
          ++launches[{row, work.kernel}];
          return;
        }
        ++(counts_[{row, name_of(kind), run.name_of(work)}].*side);
        if (work.bytes != 0) counts_[{row, "bytes", run.name_of(work)}].*side += work.bytes;
      });
    }
    for (const auto& [key, count] : launches) {
      const std::string name = binary::stable_name(run.kernels()[key.second].mangled);
      counts_[{key.first, "launch", name}].*side += count;
    }
  }

  TraceDiff diff_;
  std::map<std::pair<std::string_view, std::string>, WorkDiff> work_;  // by kind and name
  std::map<std::string, std::size_t> rows_;
  std::map<std::tuple<std::size_t, std::string_view, std::string>, OldAndNew> counts_;
};

}  // namespace

Verdict TraceDiff::verdict() const {
  // Lost records can make a difference as well as hide one.
  if (!account.doubts().empty()) return Verdict::kCannotTell;
  return std::ranges::any_of(ranges, &RangeDiff::differs) ? Verdict::kFailed : Verdict::kPassed;
}

TraceDiff diff_traces(const run::Scope& old, const run::Scope& now) {
  RangeComparison comparison;
  comparison.add(old, &OldAndNew::old);
  comparison.add(now, &OldAndNew::now);
  TraceDiff diff = std::move(comparison).finish();
  const auto steps_of = [](const run::Scope& scope) {
    return scope.is_whole() ? judge_steps(scope, Sites(scope.run())) : std::nullopt;
  };
  const auto repeats = [](const std::optional<StepVerdict>& verdict) {
    return verdict && verdict->steps.source != StepSource::kWholeRun;
  };
  const std::optional<StepVerdict> before = steps_of(old);
  const std::optional<StepVerdict> after = repeats(before) ? steps_of(now) : std::nullopt;
  if (before && after && repeats(after)) {
    const auto each = [&](run::Time StepVerdict::* total) {
      return OldAndNew{*before.*total / std::ssize(before->steps.all),
                       *after.*total / std::ssize(after->steps.all)};
    };
    diff.step_ns = each(&StepVerdict::wall_ns);
    diff.busy_ns = each(&StepVerdict::gpu_busy_ns);
  }
  return diff;
}

}  // namespace assay::analysis
