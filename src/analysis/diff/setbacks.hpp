// Finds the accesses and loops of a function that cost more than in its older build.
#pragma once

#include "analysis/diff/diff.hpp"

namespace assay::analysis {

void add_setbacks(FunctionDiff& entry, const code::Code& old, const code::Code& now);

// Adds source lines, and keeps one setback of each kind for a line.
void locate_setbacks(FunctionDiff& entry, const binary::SourceMap& now);

}  // namespace assay::analysis
