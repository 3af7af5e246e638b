#pragma once

#include <filesystem>
#include <set>

#include "run/writer.hpp"

namespace assay::importer {

// Writes what the collector left in `folder`. Returns the libraries that the processes listed.
std::set<std::string> import_chunks(const std::filesystem::path& folder, run::Writer& writer);

}  // namespace assay::importer
