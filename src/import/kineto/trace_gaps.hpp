// Finds what a Kineto trace lacks. The profiler drops whatever does not lie wholly in its window,
// and stops recording CUDA without a word when its buffers are full.
#pragma once

#include "import/kineto/trace_calls.hpp"
#include "run/frameworks/omissions.hpp"

namespace assay::importer::kineto {

// Marks the work whose calls were made before the trace began, and returns the losses that the
// writer cannot find by itself. Their times are the trace's, and they have no pid.
std::vector<run::Loss> find_losses(Trace& trace, const TraceCalls& calls);

// Returns the omissions that concern calls and streams.
std::set<run::Omission> omissions_of(const Trace& trace, const TraceCalls& calls);

}  // namespace assay::importer::kineto
