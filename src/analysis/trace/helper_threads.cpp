#include "analysis/trace/helper_threads.hpp"

#include "base/text.hpp"

namespace assay::analysis {
namespace {

constexpr std::string_view kMergedHelpersPrefix = "doubt_about_helped[";

// Visits each call or launch that a helper made, with its length, once for each range around it.
// `source` names its rows `w`, and their calls `c`.
void for_each_helped(const run::Scope& scope, std::string_view source,
                     const std::function<void(run::RangeNumber, run::Time)>& visit) {
  const run::Run& run = scope.run();
  const std::vector<run::Range>& ranges = run.ranges().ranges;
  if (ranges.empty() || scope.threads() != run::Threads::kOwn) return;
  const run::RangeIndex index(ranges, run::Threads::kOwnAndHelpers);
  const run::Scope wider = scope.together().with_threads(run::Threads::kOwnAndHelpers);
  run::SqlStatement row = run.database().query(
      fmt::format("SELECT c.pid, c.tid, c.start_ns, w.end_ns - w.start_ns FROM {}", source));
  while (row.next()) {
    const run::Moment moment = {static_cast<run::Pid>(row.integer(0)),
                                static_cast<run::Tid>(row.integer(1)), row.integer(2)};
    wider.for_each_instance_at(moment, [&](std::size_t) {
      index.for_each_around(moment, [&](run::RangeNumber number) {
        if (!ranges[number].is_start_end && ranges[number].tid != moment.tid)
          visit(number, row.integer(3));
      });
    });
  }
}

}  // namespace

std::map<std::string, std::size_t> helper_calls_by_range(const run::Scope& scope) {
  std::map<std::string, std::size_t> counts;
  for_each_helped(scope, "call_rows w JOIN call_rows c USING (id)",
                  [&](run::RangeNumber number, run::Time) {
                    ++counts[scope.run().ranges().label_of(number).text()];
                  });
  return counts;
}

void warn_of_helper_threads(const run::Scope& scope, std::vector<std::string>& warnings) {
  struct Work {
    std::size_t launches = 0;
    run::Time kernel_ns = 0;
    run::RangeNumber range = 0;
  };
  // A merged run has no calls, but it keeps what each range of its ranks left out.
  for (const auto& [name, why] : scope.run().provenance()) {
    if (name.starts_with(kMergedHelpersPrefix)) warnings.push_back(why.substr(0, why.find(';')));
  }
  const run::RangeList& list = scope.run().ranges();
  std::map<std::uint32_t, Work> by_label;
  for_each_helped(scope,
                  scope.run().is_profile() ? "launch_rows w JOIN launch_rows c USING (id)"
                                           : "launch_rows w JOIN call_rows c ON c.id = w.call_id",
                  [&](run::RangeNumber number, run::Time length) {
                    Work& work = by_label[list.ranges[number].label];
                    work = {work.launches + 1, work.kernel_ns + length, number};
                  });
  if (by_label.empty()) return;
  // If two ranges leave out the same time, name the inner one, which has the higher number.
  const Work& most = std::ranges::max_element(by_label, {}, [](const auto& entry) {
                       return std::pair(entry.second.kernel_ns, entry.second.range);
                     })->second;
  warnings.push_back(fmt::format(
      "the figures of '{}' leave out {} ({:.3g} ms on the GPU) that helper threads made meanwhile",
      list.label_of(most.range).text(), base::counted(most.launches, "launch", "launches"),
      static_cast<double>(most.kernel_ns) / 1e6));
}

}  // namespace assay::analysis
