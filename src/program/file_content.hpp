// Finds the GPU code in one file of a folder or a wheel, which may be a file of any kind.
#pragma once

#include "base/file.hpp"
#include "binary/image.hpp"

namespace assay::program {

// A file is told apart by this many of its first bytes.
constexpr std::size_t kFileStartBytes = 1 << 16;

// Whether a file needs no further look, because it is source code or other text that is not PTX.
bool is_harmless_text(const std::string& name, base::Bytes start);

// Returns the file's images. What may hide GPU code becomes an image of an unknown format.
std::vector<binary::Image> images_in_any_file(const std::string& name,
                                              const base::MappedFile& file);

// Moves each PTX text that lies loose into the group of the cubin that was made from it, if that
// lies beside it, as in Triton's cache.
void group_loose_ptx(std::vector<binary::Image>& images);

}  // namespace assay::program
