// Folds the frames of frameworks out of a call tree, so that the user's own code leads straight to
// modules, operators, calls and kernels.
#pragma once

#include "analysis/tree/call_tree.hpp"

namespace assay::analysis {

// Returns for each node whether it is a framework's, or a system library's that a framework called.
std::vector<bool> framework_nodes(const structure::Contexts& contexts);

// Replaces the tree's contexts, and moves its values and the nodes of `spans` to match. Time that
// is spent in a framework goes to the frame by which it was entered. Frames that fit one of the
// globs in `kept` stay.
void fold_frameworks(CallTree& tree, const std::vector<std::string>& kept,
                     std::vector<run::Span>* spans);

}  // namespace assay::analysis
