// Tells the frames of MPI, OpenMP and OpenCL, which paths leave out where that runtime is recorded.
#pragma once

#include "import/chunks/runtimes/runtime_notes.hpp"
#include "structure/frame.hpp"

namespace assay::importer {

// Below a frame of OpenMP, those of the C library and of the collector count as OpenMP's too.
std::optional<chunk::Runtime> runtime_of(const structure::Frame& function,
                                         const RuntimeNotes& notes, bool is_below_openmp);

// Returns the call that a frame of MPI or OpenCL stands in for, or nothing.
std::string_view call_of_stand_in(const structure::Frame& function);

}  // namespace assay::importer
