// Picks, from an instruction's chain of inlined calls, the line that its author would edit.
#pragma once

#include "binary/line_table.hpp"

namespace assay::analysis {

struct SourceLine {
  std::string file;  // empty if the code has no line information
  int line = 0;

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

// Returns the innermost frame that is not in a header of the toolkit or the system.
SourceLine own_line_of(const binary::SourceLocation& location);
SourceLine own_line_at(const binary::SourceMap& source, std::uint32_t offset);

}  // namespace assay::analysis
