// Keeps a program's Python sources in its run, so that the run can be read on another machine.
#pragma once

#include <filesystem>

#include "run/writer.hpp"

namespace assay::record {

// Stores the user's own Python files that the writer's paths name. `folder` is where the program
// started. A file that is gone, or very large, is left out.
void keep_python_sources(run::Writer& writer, const std::filesystem::path& folder);

}  // namespace assay::record
