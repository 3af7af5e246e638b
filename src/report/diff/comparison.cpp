#include "report/diff/run_diff.hpp"
#include "report/format/json.hpp"
#include "report/format/units.hpp"

namespace assay::report {
namespace {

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

std::string shapes_text(const analysis::Comparison& comparison) {
  if (comparison.overall.speed == analysis::Speed::kSlower) return "";
  if (!comparison.slower_shapes.empty()) return ", but a shape is slower";
  return comparison.undecided_shapes.empty() ? "" : ", but a shape could be slower";
}

Json row_times_json(const analysis::SpeedRatio& row) {
  Json json = {{"old_ns", row.old_ns}, {"new_ns", row.new_ns}};
  json.update(ratio_json(row));
  return json;
}

// The keys of the judged time stand in each object itself, and again under that time's name.
Json comparison_json(const analysis::Comparison& comparison) {
  const char* own = comparison.is_of_wall_time ? "wall" : "gpu";
  const char* other = comparison.is_of_wall_time ? "gpu" : "wall";
  Json json = ratio_json(comparison.overall);
  json["judged"] = own;
  json[own] = ratio_json(comparison.overall);
  json[other] = comparison.other_overall ? ratio_json(*comparison.other_overall) : Json();
  json["times_disagree"] = comparison.times_disagree;
  json["notes"] = comparison.notes;
  for (const analysis::SpeedRatio& row : comparison.rows) {
    const analysis::SpeedRatio* beside = comparison.beside(row);
    Json entry = {{"shape", or_null(row.shape)}, {"range", or_null(row.range)}};
    entry.update(row_times_json(row));
    entry[own] = row_times_json(row);
    entry[other] = beside == nullptr ? Json() : row_times_json(*beside);
    json["ranges"].push_back(std::move(entry));
  }
  return json;
}

std::string times_table(std::string_view title, const std::vector<analysis::SpeedRatio>& rows,
                        const Style& style) {
  if (rows.empty()) return "";
  Table table({fmt::format("old {}", title), fmt::format("new {}", title), "change", "interval",
               "verdict", "shape", "range"});
  for (const analysis::SpeedRatio& row : rows) {
    table.add({amount_text(row.old_ns, "ns"), amount_text(row.new_ns, "ns"),
               change_text(1, row.ratio.mean), interval_text(row.ratio), speed_text(row.speed),
               row.shape, row.range.empty() ? "(all)" : row.range});
  }
  return table.render(style) + "\n";
}

std::string mean_text(const analysis::SpeedRatio& overall, bool is_wall_time) {
  return fmt::format("{}: the geometric mean is {} ({}) in {} time", speed_text(overall.speed),
                     change_text(1, overall.ratio.mean), interval_text(overall.ratio),
                     is_wall_time ? "wall" : "GPU");
}

}  // namespace

std::string render_comparison(const analysis::Comparison& comparison, const Format& format) {
  if (format.json) return dump(comparison_json(comparison)) + "\n";
  const bool is_wall = comparison.is_of_wall_time;
  std::string text = times_table(is_wall ? "wall" : "gpu", comparison.rows, format.style) +
                     times_table(is_wall ? "gpu" : "wall", comparison.other_rows, format.style) +
                     mean_text(comparison.overall, is_wall) + shapes_text(comparison) + "\n";
  if (comparison.other_overall) text += mean_text(*comparison.other_overall, !is_wall) + "\n";
  if (comparison.times_disagree) {
    text += warnings({"GPU time and wall time disagree: wall time also holds the waits between GPU "
                      "work, and is what a user of the program sees"},
                     format.style);
  }
  return text + warnings(comparison.notes, format.style);
}

}  // namespace assay::report
