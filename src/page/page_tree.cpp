// Builds the page's views of a call tree, cut down to their costliest rows.
#include <cmath>
#include <numeric>

#include "page/page_sections.hpp"
#include "report/tree/tree_request.hpp"

namespace assay::report {
namespace {

using analysis::CallTree;
using analysis::Column;
using analysis::kRoot;
using analysis::NodeId;
using analysis::TreeView;

// Returns the `most` costliest rows, parents first. A row weighs its largest share of any metric.
std::vector<NodeId> costliest_rows(const TreeView& view, std::size_t most) {
  std::vector<NodeId> rows(view.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.size() <= most) return rows;
  std::vector<double> weights(rows.size());
  for (const auto& [metric, values] : view.values.metrics) {
    const auto whole = static_cast<double>(std::max<std::int64_t>(values.inclusive[kRoot], 1));
    for (const NodeId row : rows)
      weights[row] = std::max(weights[row], static_cast<double>(values.inclusive[row]) / whole);
  }
  for (NodeId row = view.rows.size() - 1; row != kRoot; --row)
    weights[view.rows.parent(row)] = std::max(weights[view.rows.parent(row)], weights[row]);
  std::ranges::stable_sort(rows, std::greater(), [&](NodeId row) { return weights[row]; });
  rows.resize(most);
  std::ranges::sort(rows);
  return rows;
}

Json column_json(const Column& column, const std::vector<NodeId>& rows) {
  Json json = Json::array();
  for (const NodeId row : rows) json.push_back(column[row]);
  return json;
}

Json view_json(PageInput& input, const TreeView& view, const std::vector<NodeId>& rows) {
  const binary::ShortNames kernels = short_names_of_kernels(view.rows.frames());
  Json frames = Json::array();
  std::map<structure::FrameId, std::size_t> numbers;
  Json parents = Json::array();
  Json frame_of = Json::array();
  for (const NodeId row : rows) {
    const auto [number, is_new] = numbers.try_emplace(view.rows.frame_id(row), numbers.size());
    frame_of.push_back(number->second);
    parents.push_back(
        row == kRoot ? -1 : std::ranges::lower_bound(rows, view.rows.parent(row)) - rows.begin());
    if (!is_new) continue;
    const structure::Frame& frame = view.rows.frame(row);
    Json& json = frames.emplace_back(frame_json(frame, kernels));
    if (!frame.module.empty()) json["module"] = page_name(frame.module);
    if (!frame.place.file.empty())
      json["place"] = {input.cite(frame.place.file, frame.place.line), frame.place.line};
    if (frame.is_estimate) json["estimate"] = true;
  }
  Json metrics = Json::object();
  for (const auto& [metric, values] : view.values.metrics) {
    if (values.inclusive[kRoot] == 0) continue;
    Json& json = metrics[metric] = {{"inclusive", column_json(values.inclusive, rows)},
                                    {"exclusive", column_json(values.exclusive, rows)}};
    if (view.values.ranks > 0)
      json.update({{"min", column_json(values.min, rows)}, {"max", column_json(values.max, rows)}});
  }
  return {{"frames", std::move(frames)},
          {"frame", std::move(frame_of)},
          {"parent", std::move(parents)},
          {"metrics", std::move(metrics)}};
}

// Each row's value in each rank: exactly if that fits, and else as one of 64 levels from its
// minimum to its maximum. If that does not fit either, the cheaper rows get the lowest and highest
// level in each group of ranks.
class RankPlots {
 public:
  RankPlots(const CallTree& tree, const TreeView& view, const std::vector<NodeId>& rows,
            std::size_t bytes)
      : view_(view), rows_(rows), ranks_(static_cast<std::size_t>(view.values.ranks)) {
    constexpr std::size_t kExactBytes = 8;
    constexpr std::size_t kFewestGroups = 16;
    std::vector<std::string> metrics;
    for (const auto& [metric, values] : view.values.metrics) {
      if (values.inclusive[kRoot] != 0) metrics.push_back(metric);
    }
    const std::size_t each = bytes / std::max<std::size_t>(metrics.size() * rows.size(), 1);
    is_exact_ = ranks_ * kExactBytes <= each;
    const std::size_t groups = std::max(each / 4, kFewestGroups);
    group_size_ = ranks_ <= std::max(each, 2 * groups) ? 1 : (ranks_ + groups - 1) / groups;
    is_detailed_.resize(view.rows.size(), group_size_ == 1);
    for (const NodeId row :
         costliest_rows(view, std::max<std::size_t>(each * rows.size() / 2 / ranks_, 1)))
      is_detailed_[row] = true;
    for_each_rank(tree, view.projection, metrics,
                  [&](std::size_t rank, const std::string& metric, const Column& own) {
                    add(rank, metric, own);
                  });
  }

  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] std::size_t group_size() const { return group_size_; }

  void write(Json& view) const {
    view["group_size"] = group_size_;
    for (const auto& [metric, series] : exact_) view["metrics"][metric]["ranks"] = series;
    for (const auto& [metric, series] : levels_) view["metrics"][metric]["levels"] = series;
  }

 private:
  void add(std::size_t rank, const std::string& metric, const Column& own) {
    if (is_exact_) {
      std::vector<Column>& series = exact_.try_emplace(metric, rows_.size()).first->second;
      for (std::size_t at = 0; at < rows_.size(); ++at) series[at].push_back(own[rows_[at]]);
      return;
    }
    std::vector<std::string>& series = levels_.try_emplace(metric, rows_.size()).first->second;
    const analysis::RowValues& values = view_.values.metrics.find(metric)->second;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      const NodeId row = rows_[at];
      const std::int64_t span = values.max[row] - values.min[row];
      if (span != 0)
        add_level(series[at], rank, is_detailed_[row],
                  static_cast<double>(own[row] - values.min[row]) / static_cast<double>(span));
    }
  }

  void add_level(std::string& series, std::size_t rank, bool is_detailed, double share) const {
    constexpr std::string_view kLevels =
        "-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const char level = kLevels.at(std::lround(share * 63));
    if (is_detailed) {
      series += level;
    } else if (rank % group_size_ == 0) {
      series.append(2, level);
    } else {
      char& low = series[series.size() - 2];
      low = std::min(low, level);
      series.back() = std::max(series.back(), level);
    }
  }

  const TreeView& view_;
  const std::vector<NodeId>& rows_;
  std::size_t ranks_;
  bool is_exact_ = false;
  std::size_t group_size_ = 1;
  std::vector<bool> is_detailed_;
  std::map<std::string, std::vector<Column>> exact_;
  std::map<std::string, std::vector<std::string>> levels_;
};

void add_view(PageInput& input, const CallTree& tree, const TreeView& view,
              const std::string& section, const std::string& title, std::size_t bytes) {
  constexpr std::size_t kMostRows = 30'000;
  const bool has_plots = view.values.ranks > 0 && section != "lines";
  const auto first_limit =
      std::min<std::size_t>({view.rows.size(), kMostRows, has_plots ? bytes / 300 : bytes});
  input.fit(section, bytes, first_limit, [&](std::size_t limit) {
    const std::vector<NodeId> rows = costliest_rows(view, limit);
    if (rows.size() < view.rows.size())
      input.summarised.push_back(fmt::format(
          "The {} has its {} costliest rows of {}. Their values still include the rest.", title,
          rows.size(), view.rows.size()));
    Json json = view_json(input, view, rows);
    if (!has_plots) return json;
    const RankPlots plots(tree, view, rows, bytes / 2);
    plots.write(json);
    if (plots.is_exact()) return json;
    input.summarised.push_back(fmt::format(
        "Plots across ranks in the {} have 64 levels{}.", title,
        plots.group_size() == 1
            ? ""
            : fmt::format(", and for cheaper rows take {} ranks together", plots.group_size())));
    return json;
  });
}

}  // namespace

Json frame_json(const structure::Frame& frame, const binary::ShortNames& kernels) {
  Json json = {{"name", page_name(frame.name)}, {"kind", name_of(frame.kind)}};
  if (frame.kind != structure::FrameKind::kKernel) return json;
  if (const std::string label = kernels.of(frame.name); label != frame.name)
    json["label"] = page_name(label);
  return json;
}

void add_tree(PageInput& input, const CallTree& tree, const PageRequest& request,
              std::size_t bytes) {
  const auto view_for_request = [&](const CallTree& of, TreeRequest wanted) {
    wanted.hidden = request.hidden;
    wanted.collapsed = request.collapsed;
    return analysis::view_of(of, view_for(wanted));
  };
  const TreeView top_down = view_for_request(tree, {});
  add_view(input, tree, top_down, "top_down", "top-down tree", bytes / 2);
  add_view(input, tree, view_for_request(tree, {.flat = true}), "flat", "flat view", bytes / 5);

  // Bottom-up, a frame has a row for each caller. Filling those for every rank can take minutes.
  constexpr std::int64_t kMostNodesOfAllRanks = 4'000'000;
  CallTree summed = tree;
  summed.merged.reset();
  const bool is_small = top_down.values.ranks * tree.contexts.size() <= kMostNodesOfAllRanks;
  if (!is_small)
    input.summarised.emplace_back("The bottom-up view has only the sum over the ranks.");
  const CallTree& for_callers = is_small ? tree : summed;
  add_view(input, for_callers, view_for_request(for_callers, {.bottom_up = true}), "bottom_up",
           "bottom-up view", bytes / 5);
  add_view(input, summed, view_for_request(summed, {.source = true}), "lines", "source pane",
           bytes / 12);

  // Under a framework, most of the CPU time is that of starting up.
  const auto gpu = top_down.values.metrics.find(analysis::kGpuTime);
  const bool opens_on_gpu_time =
      tree.is_folded && gpu != top_down.values.metrics.end() && gpu->second.inclusive[kRoot] > 0;
  Json derived = Json::object();
  for (const auto& [name, formula] : analysis::kDerivedMetrics)
    derived[std::string(name)] = formula;
  input.fit_lists("tree", bytes / 100,
                  {{"metric", opens_on_gpu_time ? analysis::kGpuTime : default_metric(tree)},
                   {"derived", derived},
                   {"notes", top_down.notes},
                   {"is_folded", tree.is_folded}});
  if (tree.merged) input.sections["ranks"] = embedded(run::ranks_of(*tree.merged));
}

}  // namespace assay::report
