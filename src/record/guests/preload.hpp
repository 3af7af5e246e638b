// Makes a program load the collector, and its guests for other runtimes, before it starts.
#pragma once

#include "base/file.hpp"
#include "record/sampling.hpp"

namespace assay::record {

// Keep this object while the program runs. A plain trace of a plain program preloads nothing.
class Preload {
 public:
  Preload(const std::filesystem::path& collector, const Sampling& wanted, Launch& launch);

 private:
  std::string add(const std::filesystem::path& library);

  std::optional<base::TemporaryFolder> link_folder_;
  std::vector<std::string> libraries_;
};

}  // namespace assay::record
