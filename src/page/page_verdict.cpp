// Builds the page's verdict on a trace's steps, with its operators and its memory.
#include "analysis/trace/memory_use.hpp"
#include "page/page_sections.hpp"
#include "report/run/frameworks.hpp"
#include "report/run/step.hpp"

namespace assay::report {
namespace {

using analysis::Interval;
using analysis::MemoryCurve;

// Replaces `file` and `line` by the page's `place`, and asks for the text of that line.
void cite_sites(PageInput& input, Json& rows) {
  for (Json& row : rows) {
    if (row.contains("file") && row["file"].is_string()) {
      const auto line = row["line"].get<std::int64_t>();
      row["place"] = {input.cite(row["file"].get<std::string>(), line), line};
    }
    row.erase("file");
    row.erase("line");
  }
}

// Outside `detailed`, each stretch of time keeps only its highest level and its last.
Json memory_series(const MemoryCurve& curve, std::size_t most, std::optional<Interval> detailed) {
  const std::vector<MemoryCurve::Change>& changes = curve.changes;
  const auto is_detailed = [&](const MemoryCurve::Change& change) {
    return detailed && detailed->start <= change.time && change.time < detailed->end;
  };
  if (std::cmp_greater(std::ranges::count_if(changes, is_detailed), most / 2)) detailed.reset();
  const run::Time length = changes.back().time - changes.front().time;
  const run::Time stretch =
      changes.size() <= most ? 0 : length / static_cast<run::Time>(most / 4 + 1) + 1;
  Json series = {{"time", Json::array()}, {"bytes", Json::array()}};
  const auto keep = [&](std::size_t at) {
    series["time"].push_back(changes[at].time);
    series["bytes"].push_back(changes[at].level);
  };
  for (std::size_t first = 0, last = 0; first < changes.size(); first = ++last) {
    std::size_t highest = first;
    while (last + 1 < changes.size() && changes[last + 1].time - changes[first].time < stretch &&
           !is_detailed(changes[last]) && !is_detailed(changes[last + 1])) {
      ++last;
      if (changes[last].level > changes[highest].level) highest = last;
    }
    if (highest != last) keep(highest);
    keep(last);
  }
  return series;
}

}  // namespace

void add_verdict(PageInput& input, const run::Scope& scope, const analysis::Triage& triage,
                 std::size_t bytes) {
  if (!triage.verdict) return;
  Json json = {{"time", step_json(*triage.verdict, scope.run())},
               {"operators", operators_json(triage.operators)},
               {"modules", modules_json(triage.operators)},
               {"memory", framework_sections(scope, {"memory"})["memory"]}};
  cite_sites(input, json["time"]["findings"]);
  cite_sites(input, json["time"]["idle"]);
  cite_sites(input, json["operators"]);
  for (Json& pool : json["memory"]) {
    cite_sites(input, pool["holders"]);
    for (Json& holder : pool["holders"]) cite_sites(input, holder["path"]);
  }
  input.fit_lists("verdict", bytes, json);
}

Json memory_rows(const analysis::Timeline& timeline, std::optional<Interval> step,
                 std::size_t most_points) {
  constexpr std::size_t kMostRowsOfPool = 16;
  const run::Run& run = timeline.scope().run();
  Json rows = Json::array();
  if (run.is_merged()) return rows;
  for (const analysis::Pool pool : {analysis::Pool::kTensors, analysis::Pool::kCuda}) {
    std::vector<MemoryCurve> curves = memory_curves(run, pool);
    curves.resize(std::min(curves.size(), kMostRowsOfPool));
    for (const MemoryCurve& curve : curves) {
      Json& row = rows.emplace_back(memory_series(curve, most_points / 2 / curves.size(), step));
      row["group"] = page_name(timeline.process_name(std::nullopt, curve.pid));
      row["name"] = fmt::format("GPU {} memory, {}", curve.device,
                                pool == analysis::Pool::kTensors ? "in tensors" : "allocated");
    }
  }
  return rows;
}

}  // namespace assay::report
