#include "base/text.hpp"
#include "binary/short_names.hpp"
#include "report/diff/run_diff.hpp"
#include "report/format/json.hpp"
#include "report/format/markdown.hpp"
#include "report/format/units.hpp"

namespace assay::report {
namespace {

using analysis::OldAndNew;
using analysis::RangeDiff;
using analysis::TraceDiff;
using analysis::Verdict;
using Cells = std::vector<std::string>;

std::string range_path(const RangeDiff& range, std::string_view root) {
  return range.path.empty() ? std::string(root) : range.path;
}

binary::ShortNames short_names_of_work(const TraceDiff& diff) {
  std::vector<std::string> names;
  for (const analysis::WorkDiff& work : diff.work) names.push_back(work.name);
  return binary::ShortNames(names);
}

void add_time_cells(const OldAndNew& time, Cells& cells) {
  const auto [old, now] = time;
  cells.push_back(old == 0 ? "-" : duration_text(old));
  cells.push_back(now == 0 ? "-" : duration_text(now));
  cells.push_back(now == 0 ? "-" : change_text(static_cast<double>(old), static_cast<double>(now)));
}

bool has_step(const TraceDiff& diff) { return diff.step_ns.old > 0 && diff.step_ns.now > 0; }

std::string step_line(const TraceDiff& diff) {
  const auto [old, now] = diff.step_ns;
  return fmt::format("A step: {} -> {} ({}); the GPU is busy for {} -> {} of it\n\n",
                     duration_text(old), duration_text(now),
                     change_text(static_cast<double>(old), static_cast<double>(now)),
                     duration_text(diff.busy_ns.old), duration_text(diff.busy_ns.now));
}

// Returns a line such as "wall time 25.6 ms -> 16.9 ms (-34.0%), GPU time ... for each instance".
std::string headline(const TraceDiff& diff) {
  const RangeDiff& all = diff.ranges.front();
  const auto [old_count, new_count] = diff.instances;
  std::string text;
  for (const auto& [name, time] : {std::pair("wall", all.wall_ns), std::pair("GPU", all.gpu_ns)}) {
    if (time.old == 0 && time.now == 0) continue;
    Cells cells;
    add_time_cells({time.old / std::max<std::int64_t>(old_count, 1),
                    time.now / std::max<std::int64_t>(new_count, 1)},
                   cells);
    text += fmt::format("{}{} time {} -> {} ({})", text.empty() ? "" : ", ", name, cells[0],
                        cells[1], cells[2]);
  }
  if (has_step(diff))
    return fmt::format("{}The rest is of the whole runs, start-up included: {}\n\n",
                       step_line(diff), text);
  if (text.empty()) return text;
  return text + (std::max(old_count, new_count) > 1 ? ", as the mean of an instance\n\n" : "\n\n");
}

Cells work_headings() { return {"old gpu", "new gpu", "change", "old", "new", "work"}; }

std::vector<Cells> work_rows(const TraceDiff& diff) {
  const binary::ShortNames names = short_names_of_work(diff);
  std::vector<Cells> rows;
  for (const analysis::WorkDiff& work : diff.work) {
    Cells& cells = rows.emplace_back();
    add_time_cells(work.gpu_ns, cells);
    cells.insert(cells.end(), {std::to_string(work.count.old), std::to_string(work.count.now),
                               names.of(work.name)});
  }
  return rows;
}

Cells change_headings() { return {"change", "old", "new", "range", "what"}; }

std::vector<Cells> change_rows(const TraceDiff& diff) {
  const binary::ShortNames names = short_names_of_work(diff);
  std::vector<Cells> rows;
  for (const RangeDiff& range : diff.ranges) {
    const auto add = [&](const OldAndNew& count, std::string what) {
      rows.push_back({fmt::format("{:+}", count.now - count.old), std::to_string(count.old),
                      std::to_string(count.now), range_path(range, "(no range)"), std::move(what)});
    };
    if (range.instances.old != range.instances.now) add(range.instances, "instances");
    for (const analysis::TraceChange& change : range.changes) {
      add(change.count, change.kind == change.name
                            ? change.name
                            : fmt::format("{} {}", change.kind, names.of(change.name)));
    }
  }
  return rows;
}

Cells time_headings() {
  return {"old gpu", "new gpu", "change", "old wall", "new wall", "change", "range"};
}

// Returns a row of times for each range, with the largest change first.
std::vector<Cells> time_rows(const TraceDiff& diff) {
  std::vector<const RangeDiff*> ranges;
  for (const RangeDiff& range : diff.ranges) ranges.push_back(&range);
  std::ranges::stable_sort(ranges, std::greater(), [](const RangeDiff* range) {
    return std::pair(std::abs(range->gpu_ns.now - range->gpu_ns.old),
                     std::abs(range->wall_ns.now - range->wall_ns.old));
  });
  std::vector<Cells> rows;
  for (const RangeDiff* range : ranges) {
    Cells& cells = rows.emplace_back();
    add_time_cells(range->gpu_ns, cells);
    add_time_cells(range->wall_ns, cells);
    cells.push_back(range_path(*range, "(all)"));
  }
  return rows;
}

std::string conclusion(const TraceDiff& diff) {
  if (diff.verdict() == Verdict::kCannotTell) return "cannot tell whether the runs differ";
  if (diff.verdict() == Verdict::kPassed)
    return "the same calls, launches and copies in every range";
  return base::counted(change_rows(diff).size(), "difference");
}

template <class Render>
std::string tables(const TraceDiff& diff, std::size_t most_rows, const Render& render) {
  std::string text = headline(diff);
  for (auto [headings, rows] :
       {std::pair(time_headings(), time_rows(diff)), std::pair(work_headings(), work_rows(diff)),
        std::pair(change_headings(), change_rows(diff))}) {
    if (rows.empty()) continue;
    const std::size_t rest = rows.size() - std::min(rows.size(), most_rows);
    rows.resize(rows.size() - rest);
    text += render(headings, rows) + "\n";
    if (rest > 0) text += fmt::format("and {} more; --all shows them\n\n", rest);
  }
  return text;
}

Json pair_json(const OldAndNew& values) { return {{"old", values.old}, {"new", values.now}}; }

}  // namespace

std::string trace_diff_text(const TraceDiff& diff, const Style& style, std::size_t most_rows) {
  std::string text =
      tables(diff, most_rows, [&](const Cells& headings, const std::vector<Cells>& rows) {
        Table table(headings);
        for (const Cells& row : rows) table.add(row);
        return table.render(style);
      });
  for (const std::string& doubt : diff.account.doubts()) text += printable(doubt) + "\n";
  return text + conclusion(diff) + "\n";
}

std::string trace_diff_markdown(const TraceDiff& diff) {
  constexpr std::size_t kMostRows = 60;
  std::string text = fmt::format("**Assay: {}**\n\n", conclusion(diff));
  for (const std::string& doubt : diff.account.doubts()) text += markdown_text(doubt) + "\n\n";
  return text + tables(diff, kMostRows, [](const Cells& headings, const std::vector<Cells>& rows) {
           std::string table = markdown_row(headings) + markdown_row(Cells(headings.size(), "---"));
           for (const Cells& row : rows) table += markdown_row(row);
           return table;
         });
}

Json trace_diff_json(const TraceDiff& diff) {
  Json ranges = Json::array();
  for (const RangeDiff& range : diff.ranges) {
    Json changes = Json::array();
    for (const analysis::TraceChange& change : range.changes) {
      changes.push_back({{"kind", change.kind},
                         {"name", change.name},
                         {"old", change.count.old},
                         {"new", change.count.now}});
    }
    ranges.push_back({{"path", range.path},
                      {"instances", pair_json(range.instances)},
                      {"wall_ns", pair_json(range.wall_ns)},
                      {"gpu_ns", pair_json(range.gpu_ns)},
                      {"changes", changes}});
  }
  Json work = Json::array();
  for (const analysis::WorkDiff& entry : diff.work) {
    work.push_back({{"kind", entry.kind},
                    {"name", entry.name},
                    {"count", pair_json(entry.count)},
                    {"gpu_ns", pair_json(entry.gpu_ns)}});
  }
  Json step;
  if (has_step(diff))
    step = {{"wall_ns", pair_json(diff.step_ns)}, {"gpu_busy_ns", pair_json(diff.busy_ns)}};
  return {{"status", diff_status(diff.verdict())},
          {"doubts", diff.account.doubts()},
          {"account", account_json(diff.account)},
          {"step", step},
          {"instances", pair_json(diff.instances)},
          {"ranges", ranges},
          {"work", work}};
}

}  // namespace assay::report
