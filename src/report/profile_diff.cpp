#include "base/text.hpp"
#include "report/json.hpp"
#include "report/profile.hpp"
#include "report/units.hpp"

namespace assay::report {
namespace {

using analysis::LaunchDiff;

std::string change_text(double old, double now) {
  return old == 0 ? "-" : fmt::format("{:+.1f}%", 100 * (now / old - 1));
}

Json launch_json(const LaunchDiff& entry) {
  Json moves = Json::array();
  for (const analysis::MetricMove& move : entry.moves)
    moves.push_back(
        {{"name", move.name}, {"unit", move.unit}, {"old", move.old}, {"new", move.now}});
  Json mix = Json::array();
  for (const analysis::Delta& delta : entry.mix)
    mix.push_back(
        {{"opcode", delta.name}, {"old", or_null(delta.old)}, {"new", or_null(delta.now)}});
  return {{"range", or_null(entry.range)},
          {"kernel", entry.kernel},
          {"differs", entry.differs()},
          {"old_ns", or_null(entry.old_ns)},
          {"new_ns", or_null(entry.new_ns)},
          {"metrics", moves},
          {"code", entry.code ? Json(name_of(*entry.code)) : Json()},
          {"mix", mix}};
}

std::string launch_text(const LaunchDiff& entry, const Style& style, std::size_t most_rows) {
  std::string text = style.paint(Tone::kStrong, printable(binary::shorten(entry.kernel))) +
                     (entry.range.empty() ? "" : " in " + printable(entry.range));
  if (!entry.old_ns || !entry.new_ns)
    return text + (entry.old_ns ? ": only in the old profile\n" : ": only in the new profile\n");
  text += fmt::format(
      ": {} -> {} ({})\n", duration_text(*entry.old_ns), duration_text(*entry.new_ns),
      change_text(static_cast<double>(*entry.old_ns), static_cast<double>(*entry.new_ns)));
  Table table({"metric", "old", "new", "change"});
  for (const auto& move : std::span(entry.moves).first(std::min(entry.moves.size(), most_rows)))
    table.add({move.name, amount_text(move.old, move.unit), amount_text(move.now, move.unit),
               change_text(move.old, move.now)});
  if (!entry.moves.empty()) text += table.render(style, 2);
  if (entry.moves.size() > most_rows)
    text += fmt::format("  and {} more; --full shows them\n", entry.moves.size() - most_rows);
  if (entry.code) text += fmt::format("  code: {}", name_of(*entry.code));
  for (const auto& delta : std::span(entry.mix).first(std::min(entry.mix.size(), most_rows)))
    text += fmt::format(", {} {} -> {}", printable(delta.name), delta.old.value_or(0),
                        delta.now.value_or(0));
  return text + (entry.code ? "\n\n" : "\n");
}

Json ratio_json(const analysis::SpeedRatio& row) {
  return {{"verdict", name_of(row.speed)},
          {"ratio", row.ratio.mean},
          {"low", row.ratio.low},
          {"high", row.ratio.high}};
}

std::string interval_text(const base::Estimate& ratio) {
  return fmt::format("{} to {}", change_text(1, ratio.low), change_text(1, ratio.high));
}

std::string speed_text(analysis::Speed speed) {
  return speed == analysis::Speed::kCannotTell ? "cannot tell" : std::string(name_of(speed));
}

}  // namespace

std::string render_profile_diff(const analysis::ProfileDiff& diff, const Format& format,
                                std::size_t most_rows) {
  if (format.json) {
    Json launches = Json::array();
    for (const LaunchDiff& entry : diff.launches) launches.push_back(launch_json(entry));
    return dump({{"status", diff_status(diff.verdict())},
                 {"doubts", diff.doubts},
                 {"launches", launches}}) +
           "\n";
  }
  std::string text;
  std::size_t differing = 0;
  for (const LaunchDiff& entry : diff.launches) {
    if (entry.differs() && differing++ < most_rows)
      text += launch_text(entry, format.style, most_rows);
  }
  return text + warnings(diff.doubts, format.style) +
         fmt::format("{}{} of {} differ\n", diff.doubts.empty() ? "" : "cannot tell; ", differing,
                     base::counted(diff.launches.size(), "launch", "launches"));
}

std::string render_comparison(const analysis::Comparison& comparison, const Format& format) {
  Json json = ratio_json(comparison.overall);
  json["notes"] = comparison.notes;
  Table table({"old", "new", "change", "interval", "verdict", "shape", "range"});
  for (const analysis::SpeedRatio& row : comparison.rows) {
    Json entry = {{"shape", or_null(row.shape)},
                  {"range", or_null(row.range)},
                  {"old_ns", row.old_ns},
                  {"new_ns", row.new_ns}};
    entry.update(ratio_json(row));
    json["ranges"].push_back(std::move(entry));
    table.add({amount_text(row.old_ns, "ns"), amount_text(row.new_ns, "ns"),
               change_text(1, row.ratio.mean), interval_text(row.ratio), speed_text(row.speed),
               row.shape, row.range.empty() ? "(all)" : row.range});
  }
  if (format.json) return dump(json) + "\n";
  const analysis::SpeedRatio& overall = comparison.overall;
  return table.render(format.style) + warnings(comparison.notes, format.style) +
         fmt::format("\n{}: the geometric mean is {} ({})\n", speed_text(overall.speed),
                     change_text(1, overall.ratio.mean), interval_text(overall.ratio));
}

}  // namespace assay::report
