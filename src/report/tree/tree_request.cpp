#include "report/tree/tree_request.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "collector/chunk_format.hpp"
#include "run/parallel/runtimes.hpp"

namespace assay::report {
namespace {

using analysis::Direction;

TreeLayout::Formula formula_of(std::string_view text) {
  return base::about(fmt::format("'{}'", text), [&]() -> TreeLayout::Formula {
    const std::string_view name = base::contains(text, "=") ? base::take_until(text, '=') : text;
    return {std::string(base::trim(name)), run::Expression::parse(text, analysis::kTreeFunctions)};
  });
}

std::string first_measured(const analysis::CallTree& tree) {
  for (const char* metric : {analysis::kRealTime, analysis::kCpuTime, analysis::kGpuTime}) {
    const auto found = tree.exclusive.find(metric);
    if (found != tree.exclusive.end() && !found->second.empty()) return metric;
  }
  for (const auto& [metric, values] : tree.exclusive) {
    if (!values.empty()) return metric;
  }
  return tree.exclusive.empty() ? analysis::kGpuTime : tree.exclusive.begin()->first;
}

}  // namespace

std::string default_metric(const analysis::CallTree& tree) {
  if (tree.exclusive.contains(analysis::kGpuSamples)) return analysis::kGpuTime;
  // HPCToolkit declares the metrics of a GPU even where nothing ran on one.
  if (tree.merged && tree.merged->fact("tool") == "hpctoolkit") return first_measured(tree);
  // Proton has no calls, and CPU time only for a few scopes.
  if (tree.exclusive.contains("launches") && !tree.exclusive.contains("calls"))
    return analysis::kGpuTime;
  for (const char* metric : {analysis::kRealTime, analysis::kCpuTime}) {
    if (tree.exclusive.contains(metric)) return metric;
  }
  for (const char* metric : {analysis::kGpuTime, "call_ns", run::kOpenMpWaitTime}) {
    if (tree.exclusive.contains(metric)) return metric;
  }
  return analysis::kGpuTime;
}

analysis::Detail detail_named(std::string_view name) {
  const auto found = std::ranges::find(kDetails, name);
  if (found == kDetails.end())
    base::fail("the detail is one of {}, not '{}'", fmt::join(kDetails, ", "), name);
  return static_cast<analysis::Detail>(found - kDetails.begin());
}

analysis::TreeShape shape_for(const TreeRequest& request, bool is_data) {
  analysis::TreeShape shape = {
      .folds = request.folds.value_or(!is_data), .kept = request.collapsed, .is_to_read = !is_data};
  for (const std::string_view part : base::split(request.focus, '/')) shape.kept.emplace_back(part);
  return shape;
}

analysis::CallTree tree_for(const TreeRequest& request, const run::Scope& scope,
                            const analysis::TreeShape& shape) {
  analysis::CallTree tree = request.rank ? analysis::tree_of_rank(scope, *request.rank, shape)
                                         : analysis::call_tree_of(scope, shape);
  if (tree.exclusive.empty())
    base::fail("{}: holds no CUDA work and no samples; record with assay trace --cpu",
               scope.run().name());
  return tree;
}

analysis::ViewOptions view_for(const TreeRequest& request) {
  analysis::ViewOptions view = {
      .hidden = request.hidden, .collapsed = request.collapsed, .focus = request.focus};
  if (request.bottom_up) view.direction = Direction::kBottomUp;
  if (request.flat) view.direction = Direction::kFlat;
  if (request.hot_path) view.detail = analysis::Detail::kLoops;
  if (request.bottom_up || request.flat) view.detail = analysis::Detail::kFunctions;
  if (!request.detail.empty()) view.detail = detail_named(request.detail);
  if (request.source) view.direction = Direction::kBySourceLine;
  return view;
}

TreeLayout layout_for(const TreeRequest& request, const analysis::CallTree& tree, bool is_data) {
  TreeLayout layout = {.metric = request.metric.empty() ? default_metric(tree) : request.metric,
                       .sorts_by_self = request.bottom_up || request.flat,
                       .groups_by_kind = request.flat && tree.is_folded,
                       .is_hot_path = request.hot_path,
                       .least_percent = request.least_percent.value_or(is_data ? 0 : 1),
                       .most_levels = request.depth.value_or(SIZE_MAX)};
  if (std::ranges::count(analysis::derived_metrics(), layout.metric) > 0)
    base::fail("'{0}' does not add up over a tree; show it with --column {0}", layout.metric);
  for (const std::string& text : request.columns) layout.columns.push_back(formula_of(text));
  if (!request.columns.empty() || is_data) return layout;
  if (tree.merged && run::ranks_of(*tree.merged).size() > 1) {
    for (const char* function : {"min", "max", "imbalance"})
      layout.columns.push_back(formula_of(fmt::format("{}({})", function, layout.metric)));
    for (const char* metric : {run::kMpiWaitTime, run::kMpiDelayTime, run::kOpenMpIdleTime}) {
      if (metric != layout.metric && tree.exclusive.contains(metric))
        layout.columns.push_back(formula_of(metric));
    }
    return layout;
  }
  for (const char* metric : {analysis::kCpuTime, analysis::kGpuTime, analysis::kIdleTime,
                             "launches", run::kOpenMpIdleTime, run::kOpenMpWaitTime}) {
    if (metric != layout.metric && tree.exclusive.contains(metric))
      layout.columns.push_back(formula_of(metric));
  }
  for (const std::string_view event : chunk::kCpuEvents) {
    if (const std::string name(event); name != layout.metric && tree.exclusive.contains(name))
      layout.columns.push_back(formula_of(name));
  }
  return layout;
}

}  // namespace assay::report
