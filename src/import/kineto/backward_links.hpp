// Ties the backward operators of a Kineto trace to their forward ones.
#pragma once

#include "import/kineto/kineto_trace.hpp"

namespace assay::importer::kineto {

// Sets each operator's `link_thread`, so that it and `sequence` together name a node of autograd.
void link_backward_operators(Trace& trace);

}  // namespace assay::importer::kineto
