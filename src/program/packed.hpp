// Packs what was read from a file into bytes for the cache, and unpacks it.
#pragma once

#include <span>

#include "binary/function.hpp"
#include "binary/image.hpp"

namespace assay::program {

// The images must lie within `file`. Unpacked images point into the `file` that is given then.
std::string pack_images(std::span<const binary::Image> images, base::Bytes file);
std::vector<binary::Image> unpack_images(base::Bytes packed, base::Bytes file);

// These keep all that functions_of() gives for a cubin, and not what only other vendors' code has.
std::string pack_cubin_functions(std::span<const binary::Function> functions);
std::vector<binary::Function> unpack_cubin_functions(base::Bytes packed);

}  // namespace assay::program
