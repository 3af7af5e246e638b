// Finds the loops that a user names: "innermost", "hottest", "gemm.cu:42" or "hottest at
// gemm.cu:42".
#pragma once

#include <string>
#include <vector>

#include "binary/line_table.hpp"
#include "code/flow.hpp"

namespace assay::analysis {

struct ChosenLoop {
  std::string description;   // such as "the loop at gemm.cu:42 (0x1a0, 312 instructions)"
  std::vector<bool> within;  // by instruction; it has inner loops and called subroutines
  bool calls_out = false;    // to a separately compiled function, possibly
};

struct ChosenLoops {
  std::vector<ChosenLoop> loops;
  std::string why_none;
  bool is_known = true;  // false if the function may have such loops that were not found
};

class LoopChoice {
 public:
  explicit LoopChoice(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }

  // Whether one loop is meant, so that several chosen ones are rivals for that place.
  [[nodiscard]] bool is_estimate() const { return is_hottest_; }

  [[nodiscard]] ChosenLoops choose(code::Flow& flow, const binary::SourceMap& source) const;

 private:
  [[nodiscard]] bool names(const binary::SourceFrame& frame) const;

  std::string text_;
  bool is_hottest_ = false;
  std::string file_;  // empty unless a line is named
  int line_ = 0;
};

}  // namespace assay::analysis
