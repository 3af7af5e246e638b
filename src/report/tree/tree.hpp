// Prints call trees, and the structure of code.
#pragma once

#include "analysis/tree/tree_view.hpp"
#include "binary/short_names.hpp"
#include "report/format/format.hpp"
#include "report/format/source_text.hpp"

namespace assay::report {

struct TreeLayout {
  struct Formula {
    std::string name;
    run::Expression expression;
  };

  std::string metric;            // the metric to sort by
  std::vector<Formula> columns;  // shown beside that metric
  bool sorts_by_self = false;
  bool groups_by_kind = false;  // operators come first, then modules, then all else
  bool is_hot_path = false;
  bool is_in_source_order = false;
  double least_percent = 0;
  std::size_t most_levels = SIZE_MAX;
};

// Returns the rows to show, in order, each with its depth.
std::vector<std::pair<analysis::NodeId, std::size_t>> visible_rows(const analysis::TreeView& view,
                                                                   const TreeLayout& layout);

// Returns short names that tell apart the kernels among these frames.
binary::ShortNames short_names_of_kernels(const std::vector<structure::Frame>& frames);

std::string metric_text(std::string_view metric, double value);

std::string tree_text(const analysis::TreeView& view, const TreeLayout& layout, const Style& style);
void write_tree_json(const analysis::TreeView& view, const TreeLayout& layout,
                     const std::vector<std::string>& doubts, const Sink& write);

// Prints the costly source lines with their values. `view` must be arranged by source line.
std::string annotated_source(const analysis::TreeView& view, const TreeLayout& layout,
                             const Style& style, SourceText& source);

}  // namespace assay::report
