// The fatbin container. NVIDIA does not document it; docs/design.md gives the layout.
#pragma once

#include <vector>

#include "base/file.hpp"
#include "binary/image.hpp"

namespace assay::binary {

bool is_fatbin(base::Bytes bytes);

// Reads `bytes` as fatbins and padding, and nothing else.
std::vector<Image> read_fatbins(base::Bytes bytes, const base::MappedFile& file);

// Finds the well-formed fatbins among other data.
std::vector<Image> scan_for_fatbins(base::Bytes bytes, const base::MappedFile& file);

}  // namespace assay::binary
