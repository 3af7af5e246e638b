#pragma once

#include <filesystem>
#include <set>

#include "run/writer.hpp"

namespace assay::importer {

constexpr const char* kCaptureKey = "capture";

// Writes what the collector left in `folder`. Returns the libraries that the processes listed.
std::set<std::string> import_chunks(const std::filesystem::path& folder, run::Writer& writer);

}  // namespace assay::importer
