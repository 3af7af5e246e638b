// Turns a check with a `matrix` into one check for each combination of its values.
//
//   matrix = { scope = ["block", "device"] }
//   kernel = "add_{scope}"
#pragma once

#include <functional>

#include "analysis/check/toml_reader.hpp"

namespace assay::analysis {

// Calls `read` with the file's check of this index, once for each combination. The table that it
// gets has the values filled in and no `matrix`. The text names the values that are not in the
// check's name, as in " [scope=block]".
void expand_matrix(const TomlReader& file, std::size_t index,
                   const std::function<void(const toml::table&, const std::string&)>& read);

}  // namespace assay::analysis
