#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/format/json.hpp"
#include "report/format/source_text.hpp"
#include "report/format/units.hpp"
#include "report/run/frameworks.hpp"
#include "report/run/launch_labels.hpp"
#include "report/run/profile.hpp"
#include "report/run/step.hpp"
#include "report/run/triage_json.hpp"
#include "run/counter_samples.hpp"
#include "run/parallel/runtimes.hpp"
#include "run/writer.hpp"

namespace assay::report {
namespace {

using analysis::TriagedLaunch;

Json places_json(const std::vector<analysis::HotSpot>& spots) {
  Json places = Json::array();
  for (const analysis::HotSpot& spot : spots) {
    places.push_back({{"offset", spot.offset},
                      {"share", spot.share},
                      {"file", spot.source ? Json(spot.source->file) : Json()},
                      {"line", spot.source ? Json(spot.source->line) : Json()},
                      {"source_text", or_null(spot.source_text)},
                      {"instruction", or_null(spot.instruction)}});
  }
  return places;
}

Json roofline_json(const std::optional<analysis::Roofline>& place) {
  if (!place) return {};
  return {{"precision", place->precision},
          {"flops", place->flops},
          {"peak", place->peak},
          {"bandwidth", place->bandwidth},
          {"intensity", or_null(place->intensity)},
          {"ridge", place->ridge},
          {"roof", place->roof},
          {"roof_of", place->roof_of},
          {"l2_bandwidth", or_null(place->l2_bandwidth)},
          {"l2_intensity", or_null(place->l2_intensity)},
          {"l2_ridge", or_null(place->l2_ridge)}};
}

std::optional<analysis::Roofline> roofline_of(const analysis::Triage& triage,
                                              const analysis::RangeNode& node) {
  const auto found = triage.range_rooflines.find(node.path);
  return found == triage.range_rooflines.end() ? std::nullopt : std::optional(found->second);
}

std::string roof_text(const analysis::Roofline& place) {
  const std::string level =
      place.roof_of == "arithmetic" ? std::string(place.precision) : base::to_upper(place.roof_of);
  return fmt::format("{:.0f}% of the {} roof", 100 * place.flops / place.roof, level);
}

Json triage_json(const analysis::Triage& triage, const run::Scope& scope) {
  const analysis::UntimedLaunches untimed(scope);
  Json json = {{"time", triage.verdict ? step_json(*triage.verdict, scope.run()) : Json()},
               {"operators", operators_json(triage.operators)},
               {"modules", modules_json(triage.operators)},
               {"ranges", Json::array()},
               {"tiny_kernels", Json::array()},
               {"gaps", Json::array()},
               {"launches", Json::array()},
               {"doubts", analysis::summary_doubts(scope)}};
  for (const analysis::RangeNode& node : triage.ranges)
    json["ranges"].push_back(
        {{"path", node.path},
         {"instances", node.instances},
         {"launches", node.launches},
         {"gpu_ns", untimed.range_paths.contains(node.path) ? Json() : Json(node.gpu_ns)},
         {"roofline", roofline_json(roofline_of(triage, node))}});
  for (const analysis::TinyKernels& tiny : triage.tiny)
    json["tiny_kernels"].push_back({{"range", or_null(tiny.range)},
                                    {"count", tiny.count},
                                    {"total_ns", tiny.total_ns},
                                    {"kernels", tiny.names}});
  for (const analysis::IdleGap& gap : triage.idle.value_or(analysis::IdleSummary()).longest_gaps)
    json["gaps"].push_back({{"gpu", gap.gpu},
                            {"idle_ns", gap.time.length()},
                            {"next_range", or_null(gap.next_range)},
                            {"next_work", gap.next_work}});
  for (const TriagedLaunch& entry : triage.launches)
    json["launches"].push_back(triaged_launch_json(scope.run(), entry));
  return json;
}

std::string overview_text(const analysis::Triage& triage, const analysis::UntimedLaunches& untimed,
                          const Style& style) {
  constexpr std::size_t kShown = 8;
  const bool has_rooflines = !triage.range_rooflines.empty();
  Table ranges({"gpu", "launches", "range", has_rooflines ? "roofline" : ""});
  for (const auto& node : std::span(triage.ranges).first(std::min(triage.ranges.size(), kShown))) {
    const auto place = roofline_of(triage, node);
    ranges.add({untimed.range_paths.contains(node.path) ? "unknown" : duration_text(node.gpu_ns),
                std::to_string(node.launches), node.path,
                place && place->flops > 0
                    ? fmt::format("{} {}, {}", place->precision,
                                  amount_text(place->flops, "flop/s"), roof_text(*place))
                    : ""});
  }
  std::string text = triage.ranges.empty() ? "" : ranges.render(style) + "\n";
  const std::size_t before = text.size();
  for (const auto& tiny :
       std::span(triage.tiny).first(std::min<std::size_t>(triage.tiny.size(), 3))) {
    text += printable(fmt::format("{} under 5 us{}: fuse them{}",
                                  base::counted(tiny.count, "launch", "launches"),
                                  tiny.range.empty() ? "" : " in " + tiny.range,
                                  tiny.are_in_graphs ? "" : ", or launch them as a graph")) +
            "\n";
  }
  return text.size() > before ? text + "\n" : text;
}

std::string verdict_text(const analysis::Triage& triage, const analysis::StepVerdict& verdict,
                         const run::Run& run, const Style& style, std::size_t most_rows) {
  constexpr std::size_t kFindingsShown = 6;
  const bool is_all = most_rows == SIZE_MAX;
  const std::int64_t steps = std::ssize(verdict.steps.all);
  std::string text = step_text(step_json(verdict, run), style, is_all ? SIZE_MAX : kFindingsShown);
  if (!triage.operators.operators.empty())
    text += "GPU work in a step, by operator:\n" +
            operators_text(operators_json(triage.operators), style, most_rows, steps);
  if (!triage.operators.modules.empty())
    text += "By module, each with those within it:\n" +
            modules_text(modules_json(triage.operators), style, most_rows, steps);
  return text;
}

// Names the options that would tell more about this program.
std::string hints_text(const analysis::StepVerdict& verdict, const run::Run& run) {
  if (run.fact("tool") != "assay") return {};
  if (run.fact(run::kTensorsKey) && !run.fact(run::kShapesKey)) {
    return run.fact(run::kOperatorsKey)
               ? "`assay trace --shapes` adds each operator's inputs and FLOP/s\n"
               : "`assay trace --operators` adds GPU time by operator, module and line; --shapes "
                 "adds FLOP/s\n";
  }
  return verdict.has_sites || verdict.findings.empty()
             ? ""
             : "`assay trace --cpu` adds the source lines of a program that is compiled with -g\n";
}

// A kernel with nothing to be said about it takes one row.
std::string kernel_table(const run::Run& run, std::span<const TriagedLaunch* const> entries,
                         const LaunchLabels& labels, const analysis::Triage& triage,
                         const Style& style) {
  Table table({"gpu", "share", "launches", "kernel"});
  for (const TriagedLaunch* entry : entries) {
    table.add(
        {duration_text(entry->ns_in_steps),
         fmt::format("{:.0f}%", 100.0 * static_cast<double>(entry->ns_in_steps) /
                                    static_cast<double>(std::max<run::Time>(triage.kernel_ns, 1))),
         std::to_string(entry->count_in_steps),
         binary::shorten(run.name_of(entry->launch)) + labels.suffix_of(*entry)});
  }
  return entries.empty()
             ? ""
             : "Kernels of libraries in all the steps; only their calls can be changed:\n" +
                   table.render(style, 2) + "\n";
}

std::string places_text(std::span<const analysis::HotSpot> spots) {
  std::string text;
  for (const analysis::HotSpot& spot : spots) {
    if (spot.instruction.empty() && !spot.source) continue;  // a bare offset helps nobody
    text += printable(fmt::format("      {:3.0f}% /*{:04x}*/ {}{}{}", 100 * spot.share, spot.offset,
                                  spot.instruction.empty() ? "" : spot.instruction + " ;  ",
                                  spot.source ? place_of(*spot.source) : "",
                                  spot.source_text.empty() ? "" : ":  " + spot.source_text)) +
            "\n";
  }
  return text;
}

// `all_ns` is 0 if the time of all kernels is not known.
std::string time_text(const run::Run& run, const TriagedLaunch& entry, run::Time all_ns) {
  if (!analysis::is_timed(run, entry.launch)) return "duration unknown";
  if (all_ns == 0) return duration_text(entry.ns_in_steps);
  return fmt::format("{}, {:.0f}% of the kernel time", duration_text(entry.ns_in_steps),
                     100.0 * static_cast<double>(entry.ns_in_steps) / static_cast<double>(all_ns));
}

std::string gain_text(std::optional<double> gain) {
  constexpr double kLeast = 1.05;
  constexpr double kWhole = 9.95;
  if (!gain || *gain < kLeast) return {};
  return fmt::format(" (about {:.{}f}x to gain)", *gain, *gain < kWhole ? 1 : 0);
}

std::string causes_text(const TriagedLaunch& entry, const Style& style) {
  const auto& [bound, causes, not_measured, is_at_limit] = entry.diagnosis;
  std::string text;
  for (std::size_t at = 0; at < causes.size(); ++at) {
    const analysis::Cause& cause = causes[at];
    const Tone of_waste = at == 0 ? Tone::kBad : Tone::kDoubt;
    const Tone tone = is_at_limit ? Tone::kGood : of_waste;
    text += fmt::format("  {}{}: {}\n", style.paint(tone, cause.id),
                        at == 0 || !cause.is_symptom ? gain_text(cause.gain) : "", cause.evidence);
    if (is_at_limit) {
      text += "    at its limit: no waste was found, so only doing less work can make it faster\n";
    } else if (at == 0) {
      text += fmt::format("    next: {}\n{}", printable(cause.next_step),
                          places_text(entry.places[at]));
    } else if (!cause.is_symptom) {
      if (at == 1 && cause.gain >= 1.2 && cause.next_step != causes[0].next_step)
        text += fmt::format("    next: {}\n", printable(cause.next_step));
      text += places_text(std::span(entry.places[at]).first(entry.places[at].empty() ? 0 : 1));
    }
  }
  return text;
}

std::string launch_text(const run::Run& run, const TriagedLaunch& entry, std::string_view shape,
                        run::Time all_ns, const Style& style) {
  const std::string range = range_shown(run, entry);
  const auto& [bound, causes, not_measured, is_at_limit] = entry.diagnosis;
  std::string text = fmt::format(
      "{}{}{}: {}{}{}\n",
      style.paint(Tone::kStrong, printable(binary::shorten(run.name_of(entry.launch)))), shape,
      range.empty() ? "" : " in " + printable(range),
      entry.count_in_steps == 1 ? "" : fmt::format("{} launches, ", entry.count_in_steps),
      time_text(run, entry, all_ns), bound ? fmt::format(", {}-bound", *bound) : "");
  if (const auto& place = entry.roofline; place && place->flops > 0) {
    text += fmt::format("  roofline: {} {} at {}, {}; the ridge is at {:.3g} flop/byte\n",
                        place->precision, amount_text(place->flops, "flop/s"),
                        place->intensity ? amount_text(place->intensity.value_or(0), "flop/byte")
                                         : "no DRAM traffic",
                        roof_text(*place), place->ridge);
    if (entry.is_served_by_l2 && !place->l2_bandwidth)
      text +=
          "    this counts DRAM bytes, but L2 served most reads; replay can leave small inputs "
          "there\n";
  }
  text += causes_text(entry, style);
  std::vector<std::string> stalls;
  for (const auto& [reason, share] : entry.stalls) {
    if (share >= 0.1) stalls.push_back(fmt::format("{} {:.0f}%", printable(reason), 100 * share));
  }
  if (!stalls.empty())
    text += fmt::format("  samples{}: {}\n",
                        entry.are_stalls_pooled ? ", pooled with its other launches" : "",
                        fmt::join(stalls, ", "));
  if (entry.are_stalls_partial)
    text +=
        "  the samples leave out its separately compiled functions; build with -dlto or without "
        "-rdc\n";
  if (!entry.awaited.empty()) text += "  warps wait for:\n" + places_text(entry.awaited);
  if (causes.empty() && stalls.empty())
    text += fmt::format("  nothing stands out{}\n",
                        not_measured.empty() ? "" : " in what was measured");
  if (!entry.advice_of_ncu.empty()) text += "  Nsight Compute's own rules say:\n";
  for (const std::string& advice : entry.advice_of_ncu) text += "    " + printable(advice) + "\n";
  return text + "\n";
}

}  // namespace

Json triaged_launch_json(const run::Run& run, const TriagedLaunch& entry) {
  Json causes = Json::array();
  for (std::size_t at = 0; at < entry.diagnosis.causes.size(); ++at) {
    const analysis::Cause& cause = entry.diagnosis.causes[at];
    causes.push_back({{"id", cause.id},
                      {"detail", or_null(cause.detail)},
                      {"evidence", cause.evidence},
                      {"next_step", cause.next_step},
                      {"gain", or_null(cause.gain)},
                      {"places", places_json(entry.places[at])}});
  }
  Json stalls = Json::object();
  for (const auto& [reason, share] : entry.stalls) stalls[reason] = share;
  return {{"id", entry.launch.id},
          {"kernel", run.name_of(entry.launch)},
          {"range", or_null(run.ranges().path_of(entry.launch.range))},
          {"count", entry.count},
          {"total_ns", analysis::is_timed(run, entry.launch) ? Json(entry.total_ns) : Json()},
          {"bound", entry.diagnosis.bound.value_or("unknown")},
          {"causes", causes},
          {"at_limit", entry.diagnosis.is_at_limit},
          {"repeat_of", or_null(entry.repeat_of)},
          {"roofline", roofline_json(entry.roofline)},
          {"stalls", stalls},
          {"stalls_partial", entry.are_stalls_partial},
          {"stalls_pooled", entry.are_stalls_pooled},
          {"awaited", places_json(entry.awaited)},
          {"not_measured", entry.diagnosis.not_measured}};
}

std::string render_triage(const analysis::Triage& triage, const run::Scope& scope,
                          const Format& format, std::size_t most_launches) {
  if (format.json) return dump(triage_json(triage, scope)) + "\n";
  const run::Run& run = scope.run();
  std::vector<const TriagedLaunch*> by_time;
  const std::vector<TriagedLaunch> groups = analysis::without_repeats(triage.launches);
  for (const TriagedLaunch& entry : groups) {
    if (entry.count_in_steps > 0) by_time.push_back(&entry);
  }
  std::ranges::stable_sort(by_time, std::greater(), &TriagedLaunch::ns_in_steps);
  const analysis::UntimedLaunches untimed(scope);
  std::string text = triage.verdict
                         ? verdict_text(triage, *triage.verdict, run, format.style, most_launches)
                         : overview_text(triage, untimed, format.style);
  std::set<std::string_view> not_measured;
  std::vector<const TriagedLaunch*> of_vendors;
  const auto shown = std::span(by_time).first(std::min(by_time.size(), most_launches));
  const LaunchLabels labels(run, groups, shown);
  for (const TriagedLaunch* entry : shown) {
    if (is_only_listed(run, *entry)) {
      of_vendors.push_back(entry);
      continue;
    }
    text += launch_text(run, *entry, labels.suffix_of(*entry),
                        untimed.count == 0 ? triage.kernel_ns : 0, format.style);
    not_measured.insert(entry->diagnosis.not_measured.begin(), entry->diagnosis.not_measured.end());
  }
  text += kernel_table(run, of_vendors, labels, triage, format.style);
  if (by_time.size() > most_launches)
    text += fmt::format("and {} more; --all shows them\n", by_time.size() - most_launches);
  if (!not_measured.empty() && run.fact(run::kOpenClKey) == run::kRecorded)
    text += "Assay reads no counters under OpenCL, so it cannot say why a kernel is slow\n";
  else if (!not_measured.empty())
    text += fmt::format("not measured: {}; {}\n", fmt::join(not_measured, ", "),
                        scope.run().is_profile() ? "this profile lacks their counters"
                                                 : "profile the program to get their counters");
  if (run.fact(run::kCounterPeriodKey))
    text +=
        "the causes do not use this run's counters over time; assay show --section counters "
        "says how busy the GPU's units were in each range\n";
  if (triage.verdict) text += hints_text(*triage.verdict, run);
  return text + warnings(analysis::summary_doubts(scope), format.style);
}

}  // namespace assay::report
