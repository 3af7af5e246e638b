// Turns a user's request to see a call tree into a tree, a view and a layout.
#pragma once

#include "report/tree/tree.hpp"

namespace assay::report {

// The names of the levels of detail, in the order of analysis::Detail.
inline const std::vector<std::string> kDetails = {"functions", "loops", "lines", "instructions"};

struct TreeRequest {
  std::optional<std::int64_t> rank;
  bool bottom_up = false;
  bool flat = false;
  bool hot_path = false;
  bool source = false;
  std::optional<bool> folds;  // by default, text does and data does not
  std::string metric;
  std::vector<std::string> columns;
  std::string detail;
  std::vector<std::string> hidden;
  std::vector<std::string> collapsed;
  std::string focus;
  std::optional<double> least_percent;
  std::optional<std::size_t> depth;
};

std::string default_metric(const analysis::CallTree& tree);
analysis::Detail detail_named(std::string_view name);
analysis::TreeShape shape_for(const TreeRequest& request, bool is_data);
analysis::CallTree tree_for(const TreeRequest& request, const run::Scope& scope,
                            const analysis::TreeShape& shape);
analysis::ViewOptions view_for(const TreeRequest& request);

// Chooses the layout. Text gets columns and a threshold by default, but data (`is_data`) does not.
TreeLayout layout_for(const TreeRequest& request, const analysis::CallTree& tree, bool is_data);

}  // namespace assay::report
