// Finds the accesses and loops of a function that cost more than in its older build.
#pragma once

#include "analysis/diff/diff.hpp"

namespace assay::analysis {

struct ComparedCode {
  const code::Code& code;
  const binary::SourceMap& source;
};

void add_setbacks(FunctionDiff& entry, const ComparedCode& old, const ComparedCode& now,
                  std::optional<binary::Shape> block);

}  // namespace assay::analysis
