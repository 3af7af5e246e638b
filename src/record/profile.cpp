#include "record/profile.hpp"

#include "base/file.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "binary/names.hpp"
#include "import/open.hpp"
#include "run/profile_writer.hpp"

namespace assay::record {

namespace fs = std::filesystem;

namespace {

void take_medians(run::Profile& first, const std::vector<run::Profile>& others) {
  const auto symbols_match = [&](const run::Profile& other) {
    return std::ranges::equal(first.launches, other.launches, {}, &run::ProfiledLaunch::symbol,
                              &run::ProfiledLaunch::symbol);
  };
  if (!std::ranges::all_of(others, symbols_match)) {
    first.losses.push_back(
        {.name = std::string(run::kIncomplete),
         .detail = "the repeats launched different kernels, so only the first is kept"});
    return;
  }
  for (std::size_t launch = 0; launch < first.launches.size(); ++launch) {
    for (run::MetricValue& metric : first.launches[launch].metrics) {
      // A total must stay the sum of its values by instruction, which are those of one run.
      if (is_by_instruction(first.names()[metric.name].name)) continue;
      std::vector<double> values;
      if (const auto own = run::number_in(metric.value)) values.push_back(*own);
      for (const run::Profile& other : others) {
        if (const auto value =
                other.number(other.launches[launch], first.names()[metric.name].name))
          values.push_back(*value);
      }
      if (values.empty()) continue;
      const double middle = base::median(values);
      const auto [low, high] = std::ranges::minmax(values);
      metric.value = run::metric_value(middle);
      metric.spread = high == low ? 0 : (high - low) / std::max(std::abs(middle), high - low);
    }
  }
  for (const run::Profile& other : others)
    first.losses.insert(first.losses.end(), other.losses.begin(), other.losses.end());
  first.facts.emplace_back("repeats", std::to_string(others.size() + 1));
}

std::string why_empty(const ProfileOptions& options, const std::set<std::string>& not_chosen) {
  std::vector<std::string> names;
  for (const std::string& mangled : not_chosen)
    names.push_back(binary::shorten(binary::name_of(mangled)));
  std::string text = "no launch was profiled";
  if (!options.kernels.empty())
    text +=
        fmt::format("; check the kernel's name{}", base::suggest(options.kernels.front(), names));
  if (!options.included_ranges.empty())
    text += options.counts_helpers
                ? "; `assay trace` shows the ranges"
                : "; a push/pop range holds only the launches of its own thread, and `assay trace` "
                  "shows the ranges";
  if (options.skip > 0) text += "; perhaps all were skipped";
  return text;
}

}  // namespace

run::Profile profile_repeatedly(const ProfileOptions& options, const fs::path& output, Exit& exit,
                                const std::function<run::Profile(Exit&)>& profile_once) {
  // A trial write finds a bad output path before the program has run.
  base::Draft(output).write({});
  std::vector<run::Profile> runs;
  while (runs.size() < options.repeats && exit.status == 0) runs.push_back(profile_once(exit));
  run::Profile result = std::move(runs.back());
  runs.pop_back();
  if (!runs.empty() && exit.status == 0) take_medians(result, runs);
  return result;
}

bool lacks_metric(const run::Profile& profile, std::string_view name) {
  return std::ranges::none_of(profile.launches, [&](const run::ProfiledLaunch& launch) {
    const run::Value* value = profile.find(launch, name);
    return value != nullptr && !std::holds_alternative<std::monostate>(*value);
  });
}

std::vector<std::string> notes_on_gaps(const ProfileOptions& options, const run::Profile& profile,
                                       const std::set<std::string>& kernels_not_chosen) {
  std::vector<std::string> notes;
  if (profile.launches.empty()) {
    if (std::ranges::count(profile.losses, run::kIncomplete, &run::Loss::name) == 0)
      notes.push_back(why_empty(options, kernels_not_chosen));
    return notes;
  }
  const auto is_missing = [&](std::string_view name) { return lacks_metric(profile, name); };
  for (const std::string& name : options.metrics) {
    if (is_missing(name))
      notes.push_back(
          fmt::format("'{}' has no value: check its name, or try the other --tool", name));
  }
  for (const auto& [name, alternatives] : options.alternatives) {
    if (std::ranges::all_of(alternatives, is_missing))
      notes.push_back(fmt::format("'{}' has no value: this GPU has no counter for it", name));
  }
  return notes;
}

void write_profile_run(const run::Profile& profile, const fs::path& output) {
  importer::write_run(output, [&](run::Writer& writer) { write_profile(profile, writer); });
}

}  // namespace assay::record
