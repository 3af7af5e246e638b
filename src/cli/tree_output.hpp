// Prints a tree for the commands `tree` and `structure`.
#pragma once

#include "cli/console.hpp"
#include "report/tree/tree.hpp"

namespace assay::cli {

// With `source`, text shows the costly lines in place of the tree.
inline void print_tree(const analysis::TreeView& view, const report::TreeLayout& layout,
                       std::vector<std::string> doubts, report::SourceText* source,
                       Console& console) {
  constexpr std::size_t kDoubtsShown = 8;
  if (console.format().json) {
    report::write_tree_json(view, layout, doubts, console.sink());
    return;
  }
  const report::Style& style = console.format().style;
  console.print(source != nullptr ? report::annotated_source(view, layout, style, *source)
                                  : report::tree_text(view, layout, style));
  if (doubts.size() > kDoubtsShown) {
    doubts.resize(kDoubtsShown);
    doubts.emplace_back("and more; --json lists them");
  }
  console.print(report::warnings(doubts, style) + report::warnings(view.notes, style));
}

}  // namespace assay::cli
