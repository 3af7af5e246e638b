// Finds the ranks in a folder of traces of PyTorch's profiler.
#pragma once

#include <filesystem>
#include <map>

namespace assay::importer {

struct KinetoRanks {
  std::map<std::int64_t, std::filesystem::path> files;
  std::int64_t count = 0;       // of the job's ranks, which may be more than the files
  bool is_count_known = false;  // if not, `count` reaches to the last rank that is here
};

bool is_kineto_folder(const std::filesystem::path& path);

// The result has no files if the folder holds no such trace. Raises if a rank has several.
KinetoRanks kineto_ranks_in(const std::filesystem::path& folder);

}  // namespace assay::importer
