// Gathers the GPU code of many files: a folder, such as Triton's cache, or a zip archive, such as a
// wheel. A path may go on into an archive, as in "torch.whl/torch/lib/libtorch_*.so".
#pragma once

#include <memory>

#include "base/file.hpp"
#include "binary/image.hpp"

namespace assay::program {

struct Collection {
  std::vector<std::unique_ptr<base::MappedFile>> files;  // those that hold the images
  std::vector<binary::Image> images;
  std::size_t files_without_code = 0;
  std::string top;  // the folder or the archive
};

// Whether the path names a zip archive, or members of one.
bool leads_into_zip(const std::filesystem::path& path);

bool is_collection(const std::filesystem::path& path);

// Raises if a file is damaged or cannot be read, and if none holds GPU code.
Collection read_collection(const std::filesystem::path& path);

}  // namespace assay::program
