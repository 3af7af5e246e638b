// The folder beside a run file that the collector writes to while the run is being recorded.
#pragma once

#include <filesystem>

#include "base/descriptor.hpp"

namespace assay::importer {

std::filesystem::path chunk_folder_of(const std::filesystem::path& run);
bool is_chunk_folder(const std::filesystem::path& path);

// A recording that was cut short leaves its folder. If that is newer, it stands for the run.
std::filesystem::path newest_form_of(const std::filesystem::path& run);

// Raises if another process is recording this run.
class ChunkFolderLock {
 public:
  explicit ChunkFolderLock(const std::filesystem::path& run);

 private:
  base::Descriptor folder_;
};

void remove_stale_chunks(const std::filesystem::path& run);

}  // namespace assay::importer
