#pragma once

#include "record/request.hpp"

namespace assay::record {

// Runs the program under nsys and writes the run file.
Exit trace_with_nsys(const TraceRequest& request, const std::filesystem::path& output);

}  // namespace assay::record
