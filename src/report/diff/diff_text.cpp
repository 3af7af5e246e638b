#include <fmt/ranges.h>

#include <algorithm>

#include "binary/short_names.hpp"
#include "report/diff/diff.hpp"
#include "report/format/account.hpp"
#include "report/format/markdown.hpp"
#include "report/format/source_text.hpp"

namespace assay::report {

using analysis::Change;
using analysis::Delta;
using analysis::FunctionDiff;

namespace {

// The columns of the summary table: a quantity and its heading.
constexpr auto kColumns = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"registers", "registers"},
    {"stack_bytes", "stack"},
    {"local_stores", "local stores"},
    {"local_loads", "local loads"},
    {"shared_bytes", "shared"},
    {"occupancy", "occupancy"},
    {"instructions", "instructions"},
});

binary::ShortNames short_names_of(const std::vector<const FunctionDiff*>& entries) {
  std::vector<std::string> functions;
  functions.reserve(entries.size());
  for (const FunctionDiff* entry : entries) functions.push_back(entry->function().mangled);
  return binary::ShortNames(functions);
}

std::string name_of(const FunctionDiff& entry, const binary::ShortNames& names) {
  return printable(names.of(entry.function().mangled)) +
         (entry.function().is_kernel ? "" : " (device function)");
}

std::string cell_of(const FunctionDiff& entry, std::string_view quantity) {
  const auto delta = std::ranges::find(entry.quantities, quantity, &Delta::name);
  if (delta == entry.quantities.end()) return "-";
  const auto text = [&](std::optional<double> value) -> std::string {
    if (!value) return "?";
    return quantity == "occupancy" ? fmt::format("{:.0f}%", *value) : fmt::format("{:.0f}", *value);
  };
  if (entry.old == nullptr || delta->old == delta->now) return text(delta->now);
  return entry.now == nullptr ? text(delta->old)
                              : fmt::format("{} -> {}", text(delta->old), text(delta->now));
}

std::vector<std::string> row_of(const FunctionDiff& entry, const binary::ShortNames& names) {
  std::vector<std::string> cells = {std::string(name_of(entry.change)),
                                    entry.function().arch.name()};
  for (const auto& [quantity, heading] : kColumns) cells.push_back(cell_of(entry, quantity));
  cells.push_back(name_of(entry, names));
  return cells;
}

std::vector<std::string> headings() {
  std::vector<std::string> cells = {"change", "arch"};
  for (const auto& [quantity, heading] : kColumns) cells.emplace_back(heading);
  cells.emplace_back("name");
  return cells;
}

// Returns the functions that are not identical, with the most serious kind of change first.
std::vector<const FunctionDiff*> differences(const analysis::DiffReport& report) {
  std::vector<const FunctionDiff*> entries;
  for (const FunctionDiff& entry : report.functions) {
    if (entry.change != Change::kIdentical) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, std::greater(), [](const FunctionDiff* entry) {
    return std::tuple(!entry->setbacks.empty(), entry->change == Change::kChanged, entry->change);
  });
  return entries;
}

std::string totals(const analysis::DiffReport& report) {
  std::vector<std::string> parts;
  for (std::size_t change = 0; change < analysis::kChangeNames.size(); ++change) {
    const std::size_t count = report.count(static_cast<Change>(change));
    if (count > 0) parts.push_back(fmt::format("{} {}", count, analysis::kChangeNames.at(change)));
  }
  const auto worse = std::ranges::count_if(
      report.functions, [](const FunctionDiff& entry) { return !entry.setbacks.empty(); });
  if (worse > 0) parts.push_back(fmt::format("{} with a worse access or loop", worse));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string mix_text(const FunctionDiff& entry) {
  constexpr std::size_t kShown = 12;
  std::vector<std::string> parts;
  for (const Delta& delta : std::span(entry.mix).first(std::min(entry.mix.size(), kShown))) {
    parts.push_back(fmt::format("{} {:+}", delta.name,
                                static_cast<long>(delta.now.value_or(0) - delta.old.value_or(0))));
  }
  if (entry.mix.size() > kShown) parts.emplace_back("...");
  return fmt::format("{}", fmt::join(parts, ", "));
}

// Prints a function's changes as a unified diff, so that Markdown viewers colour them.
std::string detail_text(const FunctionDiff& entry, const Style& style, SourceText& sources) {
  std::string text = entry.reason.empty() ? "" : "# " + printable(entry.reason) + "\n";
  if (!entry.mix.empty()) text += "# " + printable(mix_text(entry)) + "\n";
  for (const analysis::Setback& setback : entry.setbacks) {
    const std::string place = setback.file.empty() ? fmt::format("/*{:04x}*/", setback.offset)
                                                   : place_of({setback.file, setback.line});
    text += style.paint(Tone::kBad, fmt::format("# worse at {}: {}", place, setback.text)) + "\n";
  }
  const auto add = [&](char mark, const analysis::DiffLine::Side& side, Tone tone) {
    text += style.paint(
                tone, fmt::format("{} /*{:04x}*/ {} ;", mark, side.offset, printable(side.text))) +
            "\n";
  };
  const binary::SourceFrame* shown = nullptr;
  for (const analysis::DiffLine& line : entry.lines) {
    if (line.follows_gap) text += "  ...\n";
    if (line.differs && line.source && (shown == nullptr || *shown != *line.source)) {
      shown = &*line.source;
      // The file may have been edited since the old build, so only the new build's lines are
      // quoted.
      const std::string quoted = line.now ? sources.line(*shown) : "";
      text += style.paint(Tone::kStrong, fmt::format("@@ {}{}{}", place_of(*shown),
                                                     quoted.empty() ? "" : ":  ", quoted)) +
              "\n";
    }
    if (line.differs && line.old) add('-', *line.old, Tone::kBad);
    if (line.now)
      add(line.differs ? '+' : ' ', *line.now, line.differs ? Tone::kGood : Tone::kFaint);
  }
  if (entry.lines_left_out > 0)
    text +=
        fmt::format("# {} more; --all shows them\n", base::counted(entry.lines_left_out, "line"));
  return text;
}

}  // namespace

std::string diff_text(const analysis::DiffReport& report, const Style& style,
                      std::size_t most_detailed) {
  const std::vector<const FunctionDiff*> entries = differences(report);
  const binary::ShortNames names = short_names_of(entries);
  SourceText sources;
  Table table(headings());
  std::string text;
  std::size_t detailed = 0;
  for (const FunctionDiff* entry : entries) {
    table.add(row_of(*entry, names));
    if (entry->change > Change::kChanged || ++detailed > most_detailed) continue;
    const std::string title = fmt::format("{} ({}): {}", name_of(*entry, names),
                                          entry->function().arch.name(), name_of(entry->change));
    text += style.paint(Tone::kStrong, title) + "\n" + detail_text(*entry, style, sources) + "\n";
  }
  if (detailed > most_detailed)
    text += fmt::format("{} more; --all or --kernel shows them\n\n",
                        base::counted(detailed - most_detailed, "listing"));
  if (!entries.empty()) text += table.render(style) + "\n";
  return fmt::format("{}{}, of {}\n{}", text, totals(report), report.account.summary(),
                     account_remarks(report.account, style));
}

std::string diff_markdown(const analysis::DiffReport& report) {
  // GitHub takes 65,536 characters in a comment.
  constexpr std::size_t kTableBudget = 25'000;
  constexpr std::size_t kBudget = 60'000;
  const std::vector<const FunctionDiff*> entries = differences(report);
  const binary::ShortNames names = short_names_of(entries);
  std::string text = fmt::format("### Machine code: {}\n", totals(report));
  for (const std::string& doubt : report.account.doubts())
    text += fmt::format("\n**Cannot tell about all the code:** {}\n", markdown_text(doubt));
  for (const std::string& reason : notable_reasons(report.account))
    text += fmt::format("\nAssay {}.\n", markdown_text(reason));
  if (entries.empty()) return text;
  text += "\n" + markdown_row(headings()) +
          markdown_row(std::vector<std::string>(headings().size(), "---"));
  std::size_t rows = 0;
  for (; rows < entries.size() && text.size() < kTableBudget; ++rows)
    text += markdown_row(row_of(*entries[rows], names));
  if (rows < entries.size()) text += fmt::format("\nAnd {} more.\n", entries.size() - rows);

  SourceText sources;
  std::size_t left_out = 0;
  for (const FunctionDiff* entry : entries) {
    if (entry->change > Change::kChanged) continue;
    // No line of the listing starts with a backtick, so none can close the fence.
    const std::string part =
        fmt::format("\n<details><summary>{} ({}): {}</summary>\n\n```diff\n{}```\n\n</details>\n",
                    markdown_text(name_of(*entry, names)), entry->function().arch.name(),
                    name_of(entry->change), detail_text(*entry, {}, sources));
    if (text.size() + part.size() > kBudget) {
      ++left_out;
    } else {
      text += part;
    }
  }
  if (left_out > 0) text += fmt::format("\n{} did not fit.\n", base::counted(left_out, "listing"));
  return text;
}

}  // namespace assay::report
