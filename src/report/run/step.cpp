#include "report/run/step.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"
#include "report/format/units.hpp"
#include "report/run/step_advice.hpp"

namespace assay::report {
namespace {

constexpr std::size_t kRangesListed = 20;

// The inner parts of a long path say the most.
std::string range_text(const Json& range) {
  constexpr std::size_t kWidest = 64;
  std::string path = text_or_empty(range);
  if (path.size() <= kWidest) return path;
  const std::size_t cut = path.find('/', path.size() - kWidest);
  return cut == std::string::npos ? binary::shorten(path.substr(path.rfind('/') + 1))
                                  : "**" + path.substr(cut);
}

Json steps_json(const analysis::StepVerdict& verdict) {
  const analysis::Steps& steps = verdict.steps;
  const analysis::Step& typical = steps.typical();
  std::set<run::Pid> processes;
  for (const analysis::Step& step : steps.all) processes.insert(step.pid);
  return {{"source", name_of(steps.source)},
          {"name", or_null(steps.name)},
          {"count", steps.all.size()},
          {"processes", processes.size()},
          {"start_ns", std::ranges::min(steps.all, {},
                                        [](const analysis::Step& step) { return step.time.start; })
                           .time.start},
          {"gpu_ns_aside", verdict.gpu_ns_aside},
          {"typical",
           {{"pid", typical.pid}, {"start_ns", typical.time.start}, {"end_ns", typical.time.end}}}};
}

class StepPrinter {
 public:
  StepPrinter(const Json& time, const Style& style)
      : time_(time), style_(style), count_(time["steps"]["count"]), wall_(time["wall_ns"]) {}

  [[nodiscard]] std::string opening() const {
    const Json& steps = time_["steps"];
    const std::string name = printable(text_or_empty(steps["name"]));
    const std::string length = duration_text(wall_ / count_);
    const std::string where = steps["processes"] == 1
                                  ? ""
                                  : fmt::format(" in {} processes", steps["processes"].get<int>());
    const run::Time aside = steps["gpu_ns_aside"];
    if (steps["source"] == "whole_run")
      return fmt::format(
          "No step repeats, so this is about the {} until the last GPU work{}, which may hold some "
          "start-up. --range chooses a part.\n{}",
          length, where,
          aside == 0 ? ""
                     : fmt::format("The first {} of the run are set aside, with {} of GPU work.\n",
                                   duration_text(steps["start_ns"]), duration_text(aside)));
    if (steps["source"] == "given_range")
      return fmt::format(
          "'{}' takes {}{}.\n", name, length,
          count_ == 1 ? "" : fmt::format(", on average over {} instances{}", count_, where));
    const std::string found =
        steps["source"] == "found_range"
            ? fmt::format("the range '{}'", name)
            : fmt::format("from one launch of {} to the next", binary::shorten(name));
    return fmt::format(
        "A step takes {}. It is {}, {}{}.\n{}", length, found,
        count_ == 1 ? "once" : base::counted(count_, "time"), where,
        aside == 0 ? ""
                   : fmt::format("The first {} of the run and all else outside the steps are set "
                                 "aside, with {} of GPU work. --range chooses otherwise.\n",
                                 duration_text(steps["start_ns"]), duration_text(aside)));
  }

  [[nodiscard]] std::string breakdown() const {
    constexpr std::size_t kShown = 8;
    Table table({"time", "share", "GPU", "range", "at"});
    const run::Time busy = time_["gpu_busy_ns"];
    const run::Time copying = busy - time_["computing_ns"].get<run::Time>();
    const bool copies_much = 10 * copying >= wall_;
    const run::Time first = copies_much ? busy - copying : busy;
    table.add({each(first), share(first), copies_much ? "busy: kernels" : "busy", "", ""});
    if (copies_much)
      table.add({each(copying), share(copying), "busy: only copies and memsets", "", ""});
    std::map<std::string, run::Time> scattered;  // by cause
    std::size_t shown = 0;
    for (const Json& row : time_["idle"]) {
      if (row["cause"] == "recording" || !is_large(row["ns"]) || ++shown > kShown) {
        scattered[row["cause"]] += row["ns"].get<run::Time>();
      } else {
        table.add({each(row["ns"]), share(row["ns"]), "idle: " + text_or_empty(row["cause"]),
                   range_text(row["range"]), site_text(row) + part_at_line(row)});
      }
    }
    const run::Time cost = std::exchange(scattered["recording"], 0);
    run::Time rest = 0;
    for (const auto& [cause, time] : scattered) {
      if (is_large(time))
        table.add({each(time), share(time), "idle: " + cause, "(other ranges)", ""});
      rest += is_large(time) ? 0 : time;
    }
    if (rest > 0) table.add({each(rest), share(rest), "idle: smaller causes", "", ""});
    if (cost > 0) table.add({each(cost), share(cost), "idle: recording (an estimate)", "", ""});
    return table.render(style_, 2);
  }

  [[nodiscard]] std::string findings(std::size_t most) const {
    std::string text;
    std::size_t number = 0;
    for (const Json& finding : time_["findings"]) {
      if (++number > most)
        return text +
               fmt::format("and {} more; --all shows them\n", time_["findings"].size() - most);
      const std::string range =
          finding["range"] == time_["steps"]["name"] ? "" : range_text(finding["range"]);
      const std::string site = site_text(finding);
      const bool is_worth_it = is_large(finding["ns"]);
      text += fmt::format(
          "{}. {}: {}{} ({}){}{}\n     {}\n", number,
          style_.paint(is_worth_it ? Tone::kBad : Tone::kFaint, text_or_empty(finding["id"])),
          finding["is_estimate"].get<bool>() ? "about " : "", each(finding["ns"]),
          share(finding["ns"]), printable(range.empty() ? "" : " in " + range),
          printable(site.empty() ? "" : " at " + site + part_at_line(finding)),
          printable(text_or_empty(finding["evidence"])));
      if (is_worth_it) text += fmt::format("     next: {}\n", text_or_empty(finding["next_step"]));
    }
    return text;
  }

  [[nodiscard]] std::string conclusion() const {
    const Json& all = time_["findings"];
    if (!all.empty() && 20 * all[0]["ns"].get<run::Time>() >= wall_)
      return "What to fix, by the time at stake in a step:\n";
    const bool is_busy = 2 * time_["gpu_busy_ns"].get<run::Time>() >= wall_;
    return fmt::format(
        "{}{}\n",
        is_busy ? "The GPU is the limit, so only less or faster GPU work shortens the step much."
                : "No single cause stands out.",
        all.empty() ? "" : " These are small:");
  }

  [[nodiscard]] std::string work_by_range() const {
    constexpr std::size_t kShown = 6;
    const Json& rows = time_["work"];
    if (rows.size() < 2 || !is_large(rows[1]["ns"])) return {};
    Table table({"gpu", "range"});
    for (std::size_t at = 0; at < std::min(rows.size(), kShown) && is_large(rows[at]["ns"]); ++at)
      table.add({each(rows[at]["ns"]),
                 rows[at]["range"].is_null() ? "(no range)" : range_text(rows[at]["range"])});
    return "GPU work in a step, by its innermost range:\n" + table.render(style_, 2) + "\n";
  }

 private:
  [[nodiscard]] std::string each(run::Time total) const { return duration_text(total / count_); }
  [[nodiscard]] bool is_large(run::Time total) const { return 100 * total >= wall_; }

  [[nodiscard]] std::string part_at_line(const Json& row) const {
    if (row["line_ns"].is_null()) return {};
    const run::Time part = row["line_ns"];
    return 20 * part >= 19 * row["ns"].get<run::Time>() ? ""
                                                        : fmt::format(" ({} of it)", each(part));
  }

  [[nodiscard]] std::string share(run::Time total) const {
    return fmt::format("{:.1f}%", 100.0 * static_cast<double>(total) /
                                      static_cast<double>(std::max<run::Time>(wall_, 1)));
  }

  const Json& time_;
  const Style& style_;
  std::int64_t count_;
  run::Time wall_;
};

}  // namespace

void add_site(Json& row, const analysis::Site& site) {
  row["file"] = or_null(site.place.file);
  row["line"] = site.place.file.empty() ? Json() : Json(site.place.line);
  row["function"] = or_null(site.function);
}

std::string site_text(const Json& row) {
  if (row["file"].is_null()) return {};
  return fmt::format("{} in {}", structure::Place{row["file"], row["line"]}.text(),
                     binary::shorten(text_or_empty(row["function"])));
}

Json step_json(const analysis::StepVerdict& verdict, const run::Run& run) {
  Json json = {{"wall_ns", verdict.wall_ns},
               {"gpu_busy_ns", verdict.gpu_busy_ns},
               {"computing_ns", verdict.computing_ns},
               {"idle", Json::array()},
               {"findings", Json::array()},
               {"work", Json::array()},
               {"steps", steps_json(verdict)},
               {"notes", step_warnings(verdict, run)}};
  for (const analysis::IdleRow& idle : verdict.idle) {
    Json row = {{"cause", name_of(idle.cause)}, {"ns", idle.ns}, {"range", or_null(idle.range)}};
    add_site(row, idle.site);
    row["line_ns"] = row["line"].is_null() ? Json() : Json(idle.site_ns);
    json["idle"].push_back(std::move(row));
  }
  for (const analysis::StepFinding& finding : verdict.findings) {
    const StepAdvice advice = advice_for(finding, verdict, run);
    Json row = {{"id", finding.id},
                {"ns", finding.ns},
                {"is_estimate",
                 finding.id == analysis::kUnfused || finding.id == analysis::kTensorCoresUnused},
                {"range", or_null(finding.range)}};
    add_site(row, finding.site);
    row["line_ns"] = row["line"].is_null() ? Json() : Json(finding.site_ns);
    row["evidence"] = advice.evidence;
    row["next_step"] = advice.next_step;
    json["findings"].push_back(std::move(row));
  }
  for (const auto& [range, time] : verdict.work_by_range) {
    if (json["work"].size() < kRangesListed)
      json["work"].push_back({{"range", or_null(range)}, {"ns", time}});
  }
  return json;
}

std::string step_text(const Json& time, const Style& style, std::size_t most_findings) {
  const StepPrinter printer(time, style);
  return printer.opening() + "\n" + printer.breakdown() +
         warnings(time["notes"].get<std::vector<std::string>>(), style) + "\n" +
         printer.conclusion() + printer.findings(most_findings) + "\n" + printer.work_by_range();
}

}  // namespace assay::report
