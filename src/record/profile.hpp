#pragma once

#include <set>

#include "record/request.hpp"

namespace assay::record {

// Runs the program as often as asked, and writes the median of each metric. It adds the libraries
// that the program loaded, and what the user should know.
Exit profile(const TraceRequest& request, const ProfileOptions& options,
             const std::filesystem::path& output, std::set<std::string>& libraries,
             std::vector<std::string>& notes);

}  // namespace assay::record
