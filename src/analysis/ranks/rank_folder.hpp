// Finds and opens the runs that the ranks of a job left in one folder.
#pragma once

#include <filesystem>
#include <map>

#include "run/run.hpp"

namespace assay::analysis {

struct RankFolder {
  std::filesystem::path path;
  std::int64_t count = 0;  // the number of ranks in the job that wrote here last
  std::string job;
  bool is_count_in_runs = true;  // Not every launcher tells its ranks how many they are.
  bool is_count_known = true;    // If it is not, `count` reaches to the last rank that is here.
  std::map<std::int64_t, std::filesystem::path> traces;  // by rank, if they are PyTorch's

  // Looks through the folder to learn the job and its size. Raises if no rank can be read.
  static RankFolder survey(const std::filesystem::path& path);

  // Opens one rank's run. Raises if that run is missing, damaged or of another job.
  [[nodiscard]] std::shared_ptr<const run::Run> open(std::int64_t rank) const;
};

}  // namespace assay::analysis
