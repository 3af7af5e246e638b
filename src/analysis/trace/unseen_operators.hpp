// Finds why PyTorch may have done more in a scope than another tool's records of it show.
#pragma once

#include "analysis/trace/trace_subject.hpp"

namespace assay::analysis {

// torch.profiler sees the CUDA calls of every thread, but the operators and tensors only of those
// that it was started on. Returns a sentence if another thread used the GPU in this scope.
std::optional<std::string> unprofiled_thread_in(const run::Scope& scope);

// Returns a sentence if the scope may have operators that the run lacks.
std::optional<std::string> unseen_operators_in(const TraceSubject& subject);

}  // namespace assay::analysis
