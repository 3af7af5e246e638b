#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "binary/names.hpp"
#include "report/format/units.hpp"
#include "report/tree/tree.hpp"

namespace assay::report {
namespace {

using analysis::kRoot;
using analysis::NodeId;
using analysis::TreeView;
using structure::FrameKind;

const analysis::RowValues& values_of(const TreeView& view, const TreeLayout& layout) {
  analysis::value_at(view.values, kRoot, {layout.metric});
  return view.values.metrics.find(layout.metric)->second;
}

int group_of(const structure::Frame& frame, const TreeLayout& layout) {
  if (!layout.groups_by_kind || frame.kind == FrameKind::kRoot) return 0;
  if (frame.kind == FrameKind::kOperator) return 1;
  return frame.kind == FrameKind::kModule ? 2 : 3;
}

std::string where_text(const structure::Frame& frame) {
  if (!frame.place.file.empty()) return frame.place.text();
  return frame.kind == FrameKind::kOperator || frame.kind == FrameKind::kModule
             ? std::string(name_of(frame.kind))
             : frame.module;
}

std::string label_of(const structure::Frame& frame, const binary::ShortNames& kernels) {
  std::string name =
      frame.kind == FrameKind::kKernel ? kernels.of(frame.name) : binary::shorten(frame.name);
  switch (frame.kind) {
    case FrameKind::kRange:
      return "[" + frame.name + "]";
    case FrameKind::kInlined:
      return name + " (inlined)";
    case FrameKind::kKernel:
      return name + "<<<>>>";
    case FrameKind::kDeviceFunction:
      return name + (frame.is_estimate ? " (estimate)" : "");
    case FrameKind::kLine:
      return fmt::format("line {}", frame.place.line);
    case FrameKind::kInstruction:
      return frame.name;
    default:
      return name;
  }
}

std::string share_text(std::int64_t part, std::int64_t whole) {
  if (part == 0) return "";
  return fmt::format("{:.1f}%", 100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string cell(std::string_view metric, std::int64_t value) {
  return value == 0 ? "" : metric_text(metric, static_cast<double>(value));
}

// Returns the indentation of a row. Very deep rows show their depth as a number instead.
std::string indent(std::size_t depth) {
  constexpr std::size_t kWidest = 40;
  return depth < kWidest ? std::string(depth, ' ') : fmt::format("{:>{}} ", depth, kWidest - 1);
}

}  // namespace

binary::ShortNames short_names_of_kernels(const std::vector<structure::Frame>& frames) {
  std::vector<std::string> names;
  for (const structure::Frame& frame : frames) {
    if (frame.kind == FrameKind::kKernel) names.push_back(frame.name);
  }
  return binary::ShortNames(names);
}

std::string metric_text(std::string_view metric, double value) {
  if (std::isnan(value)) return "";
  const bool is_one_metric = metric.find_first_of("*/") == std::string_view::npos &&
                             !metric.starts_with("imbalance") && std::abs(value) < 9e18;
  if (metric.ends_with(')')) metric.remove_suffix(1);
  if (is_one_metric && metric.ends_with("_ns")) return duration_text(std::llround(value));
  if (is_one_metric && metric.ends_with("_bytes")) return size_text(std::llround(value));
  if (metric == "occupancy" || metric == "gpu_utilisation") return amount_text(value, "%");
  return fmt::format("{:.{}f}", value,
                     value == std::floor(value) || std::abs(value) >= 100 ? 0 : 2);
}

std::vector<std::pair<NodeId, std::size_t>> visible_rows(const TreeView& view,
                                                         const TreeLayout& layout) {
  const analysis::RowValues& values = values_of(view, layout);
  const analysis::Column& key = layout.sorts_by_self ? values.exclusive : values.inclusive;
  std::vector<std::pair<NodeId, std::size_t>> rows;
  if (layout.is_hot_path) {
    rows.emplace_back(kRoot, 0);
    for (const NodeId row : hot_path(view, values.inclusive)) {
      if (rows.size() <= layout.most_levels) rows.emplace_back(row, rows.size());
    }
    return rows;
  }
  const double least = layout.least_percent / 100 * static_cast<double>(values.inclusive[kRoot]);
  const auto goes_first = [&](NodeId a, NodeId b) {
    const structure::Frame& one = view.rows.frame(a);
    const structure::Frame& other = view.rows.frame(b);
    if (group_of(one, layout) != group_of(other, layout))
      return group_of(one, layout) < group_of(other, layout);
    if (!layout.is_in_source_order && key[a] != key[b]) return key[a] > key[b];
    return std::tie(one.place, one) < std::tie(other.place, other);
  };
  std::vector<std::vector<NodeId>> children = view.rows.children();
  for (std::vector<std::pair<NodeId, std::size_t>> pending = {{kRoot, 0}}; !pending.empty();) {
    const auto [row, depth] = rows.emplace_back(pending.back());
    pending.pop_back();
    if (depth == layout.most_levels) continue;
    std::erase_if(children[row], [&](NodeId child) {
      return layout.least_percent > 0 &&
             (key[child] == 0 || static_cast<double>(key[child]) < least);
    });
    std::ranges::sort(children[row], [&](NodeId a, NodeId b) { return goes_first(b, a); });
    for (const NodeId child : children[row]) pending.emplace_back(child, depth + 1);
  }
  return rows;
}

std::string tree_text(const TreeView& view, const TreeLayout& layout, const Style& style) {
  const analysis::RowValues& values = values_of(view, layout);
  const bool is_code = layout.is_in_source_order;
  std::vector<std::string> headings = {layout.metric};
  if (!is_code) headings.insert(headings.end(), {"%", "self"});
  if (layout.sorts_by_self) std::swap(headings.front(), headings.back());
  for (const TreeLayout::Formula& column : layout.columns)
    headings.push_back(printable(column.name));
  headings.insert(headings.end(), {"frame", "at"});
  Table table(headings);
  const auto rows = visible_rows(view, layout);
  std::vector<structure::Frame> frames;
  for (const auto& [row, depth] : rows) frames.push_back(view.rows.frame(row));
  const binary::ShortNames kernels = short_names_of_kernels(frames);
  int group = 0;
  for (const auto& [row, depth] : rows) {
    const structure::Frame& frame = view.rows.frame(row);
    if (depth == 1 && group_of(frame, layout) != group) {
      group = group_of(frame, layout);
      table.add({});
    }
    std::vector<std::string> cells = {cell(layout.metric, values.inclusive[row])};
    if (!is_code) {
      cells.push_back(share_text((layout.sorts_by_self ? values.exclusive : values.inclusive)[row],
                                 values.inclusive[kRoot]));
      cells.push_back(cell(layout.metric, values.exclusive[row]));
    }
    if (layout.sorts_by_self) std::swap(cells.front(), cells.back());
    for (const auto& [name, expression] : layout.columns) {
      const double value = formula_at(view, row, expression);
      cells.push_back(value == 0 ? "" : metric_text(name, value));
    }
    cells.push_back(indent(depth) + label_of(frame, kernels));
    cells.push_back(where_text(frame));
    table.add(cells);
  }
  std::string text = table.render(style);
  if (!layout.is_hot_path && layout.least_percent > 0 && rows.size() < view.rows.size()) {
    text += style.paint(Tone::kFaint,
                        fmt::format("rows under {}% of {} are left out; --min 0 shows them",
                                    layout.least_percent, layout.metric)) +
            "\n";
  }
  return text;
}

std::string annotated_source(const TreeView& view, const TreeLayout& layout, const Style& style,
                             SourceText& source) {
  constexpr std::int64_t kAround = 2;
  const analysis::RowValues& values = values_of(view, layout);
  std::map<structure::Place, NodeId> row_at;
  for (NodeId row = 1; row < view.rows.size(); ++row) row_at[view.rows.frame(row).place] = row;
  std::vector<std::string> files;  // the hottest first
  std::map<std::string, std::set<std::int64_t>> shown;
  const auto text_at = [&](const std::string& file, std::int64_t line) {
    return source.whole_line({file, static_cast<int>(line)});
  };
  for (const auto& [row, depth] : visible_rows(view, layout)) {
    const auto& [file, line] = view.rows.frame(row).place;
    if (row == kRoot || values.inclusive[row] == 0) continue;
    if (!shown.contains(file)) files.push_back(file);
    for (std::int64_t near = line - kAround; near <= line + kAround; ++near) {
      if (near == line || text_at(file, near)) shown[file].insert(near);
    }
  }
  std::string text;
  for (const std::string& file : files) {
    Table table({layout.metric, "%", "self", "line", display_path(file)});
    std::int64_t last = *shown[file].begin();
    for (const std::int64_t line : shown[file]) {
      if (line > std::exchange(last, line) + 1) table.add({});
      const auto found = row_at.find({file, line});
      const std::int64_t inclusive = found == row_at.end() ? 0 : values.inclusive[found->second];
      table.add({cell(layout.metric, inclusive), share_text(inclusive, values.inclusive[kRoot]),
                 inclusive == 0 ? "" : cell(layout.metric, values.exclusive[found->second]),
                 std::to_string(line), text_at(file, line).value_or("(the file is not here)")});
    }
    text += (text.empty() ? "" : "\n") + table.render(style);
  }
  return files.empty() ? fmt::format("no source line has any {}\n", layout.metric) : text;
}

}  // namespace assay::report
