// Tells the user when a runtime or an event that was asked for is not in the run, and why.
#pragma once

#include "record/request.hpp"
#include "run/run.hpp"

namespace assay::record {

std::vector<std::string> runtime_advice(const TraceRequest& request, const run::Run& run);

}  // namespace assay::record
