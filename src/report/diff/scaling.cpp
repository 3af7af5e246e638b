#include "report/diff/scaling.hpp"

#include <cmath>

#include "base/text.hpp"
#include "binary/names.hpp"
#include "report/diff/run_diff.hpp"
#include "report/tree/tree.hpp"

namespace assay::report {
namespace {

using analysis::ScalingRow;

constexpr double kLeastLossShown = 1;

std::string_view scaling_name(const analysis::ScalingLoss& result) {
  return result.request.scaling == analysis::Scaling::kStrong ? "strong" : "weak";
}

// A loss and a gain may cancel in their caller, which is shown all the same.
std::vector<bool> notable_rows(const std::vector<ScalingRow>& rows) {
  std::vector<bool> is_shown(rows.size());
  std::size_t shown_depth = 1;  // of the next row that is shown
  for (std::size_t at = rows.size(); at-- > 0;) {
    const ScalingRow& row = rows[at];
    is_shown[at] = row.path.size() < shown_depth || row.path.empty() ||
                   std::max(std::abs(row.loss), std::abs(row.self_loss)) >= kLeastLossShown;
    if (is_shown[at]) shown_depth = row.path.size();
  }
  return is_shown;
}

std::string loss_text(double percent) {
  return std::abs(percent) < 0.05 ? "" : fmt::format("{:.1f}%", percent);
}

}  // namespace

std::string scaling_text(const analysis::ScalingLoss& result, const Style& style, bool is_full) {
  const std::string& metric = result.request.metric;
  const double loss = result.rows.front().loss;
  std::string text = fmt::format(
      "{} scaling from {} to {} ranks {} {:.1f}% of the new run's {}\n\n", scaling_name(result),
      result.old_ranks, result.new_ranks, loss < 0 ? "gains" : "loses", std::abs(loss), metric);
  Table table({"loss", "self", "old", "expected", "new", "mean of a rank in"});
  const std::vector<bool> is_shown = notable_rows(result.rows);
  for (std::size_t at = 0; at < result.rows.size(); ++at) {
    const ScalingRow& row = result.rows[at];
    if (!is_full && !is_shown[at]) continue;
    table.add({loss_text(row.loss), loss_text(row.self_loss), metric_text(metric, row.old_mean),
               metric_text(metric, row.expected), metric_text(metric, row.new_mean),
               std::string(row.path.size(), ' ') +
                   (row.path.empty() ? "(all)" : binary::shorten(row.path.back()))});
  }
  text += table.render(style);
  if (!is_full && std::ranges::count(is_shown, false) > 0) {
    text += style.paint(Tone::kFaint, fmt::format("rows under {}% are left out; --all shows them",
                                                  kLeastLossShown)) +
            "\n";
  }
  return text + warnings(result.notes, style) + warnings(result.account.doubts(), style);
}

Json scaling_json(const analysis::ScalingLoss& result) {
  Json rows = Json::array();
  for (const ScalingRow& row : result.rows) {
    rows.push_back({{"path", row.path},
                    {"old", row.old_mean},
                    {"new", row.new_mean},
                    {"expected", row.expected},
                    {"loss", row.loss},
                    {"self_loss", row.self_loss}});
  }
  return {{"status", diff_status(result.verdict())},
          {"scaling", scaling_name(result)},
          {"metric", result.request.metric},
          {"ranks", {{"old", result.old_ranks}, {"new", result.new_ranks}}},
          {"loss", result.rows.front().loss},
          {"tree", std::move(rows)},
          {"notes", result.notes},
          {"doubts", result.account.doubts()},
          {"account", account_json(result.account)}};
}

}  // namespace assay::report
