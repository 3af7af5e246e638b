#include "analysis/trace/helper_threads.hpp"

#include "base/text.hpp"

namespace assay::analysis {
namespace {

constexpr std::string_view kMergedHelpersPrefix = "doubt_about_helped[";

// Visits each call or launch that a helper made, with its length, once for each range around it.
void for_each_helped(const run::Scope& scope, bool of_launches,
                     const std::function<void(run::RangeNumber, run::Time)>& visit) {
  const run::Run& run = scope.run();
  const std::vector<run::Range>& ranges = run.ranges().ranges;
  if (ranges.empty() || scope.threads() != run::Threads::kOwn) return;
  const run::RangeIndex index(ranges, run::Threads::kOwnAndHelpers);
  const run::Scope wider = scope.together().with_threads(run::Threads::kOwnAndHelpers);
  const auto visit_event = [&](const run::Moment& moment, run::Time length) {
    wider.for_each_instance_at(moment, [&](std::size_t) {
      index.for_each_around(moment, [&](run::RangeNumber number) {
        if (!ranges[number].is_start_end && ranges[number].tid != moment.tid) visit(number, length);
      });
    });
  };
  if (!of_launches) {
    run.for_each_call(std::nullopt, [&](const run::Call& call) {
      visit_event(call.moment, call.end - call.moment.time);
    });
    return;
  }
  const bool is_profile = run.is_profile();
  run.for_each_work(run::WorkKind::kLaunch, std::nullopt, [&](const run::Work& work) {
    if (is_profile || work.call_id != 0) visit_event(work.moment, work.end - work.start);
  });
}

}  // namespace

std::map<std::string, std::size_t> helper_calls_by_range(const run::Scope& scope) {
  std::map<std::string, std::size_t> counts;
  for_each_helped(scope, /*of_launches=*/false, [&](run::RangeNumber number, run::Time) {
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
                  /*of_launches=*/true, [&](run::RangeNumber number, run::Time length) {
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
