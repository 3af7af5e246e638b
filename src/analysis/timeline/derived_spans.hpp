// Makes the spans that a timeline shows beside what was recorded as such.
#pragma once

#include "analysis/tree/call_tree.hpp"

namespace assay::analysis {

// Adds a span for each range and stream, from the range's first work on that stream to its last.
// The work of a graph also gets the ranges that captured its parts.
void add_projected_ranges(const run::Scope& scope, structure::Contexts& contexts,
                          std::vector<run::Span>& spans);

// Adds a span for each operator that the program itself called, on its thread.
void add_operator_spans(const run::Scope& scope, structure::Contexts& contexts,
                        std::vector<run::Span>& spans);

}  // namespace assay::analysis
