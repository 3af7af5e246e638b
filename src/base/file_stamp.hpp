// Tells whether a file is still the one that a cache entry was made from, without reading it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace assay::base {

// Returns a text that changes whenever the file is written to or replaced. Returns nothing for what
// is not an ordinary file, and for a file that changed so recently that a further change could get
// the same time.
std::optional<std::string> stamp_of(const std::filesystem::path& path);

}  // namespace assay::base
