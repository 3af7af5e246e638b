// The folder that the collector writes to, from the start of a recording to its run file.
#pragma once

#include <set>

#include "base/descriptor.hpp"
#include "import/chunk_folder.hpp"
#include "record/request.hpp"

namespace assay::record {

// The collector library that belongs to this Assay. Raises if it is missing.
std::filesystem::path collector_path();

// The copies of CUPTI on this machine, best first.
std::vector<std::filesystem::path> find_cupti();

class Recording {
 public:
  // Replaces a folder that an interrupted recording left, but not one that is in use.
  Recording(const std::filesystem::path& output, const TraceRequest& request);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // The variables that make a program load the collector.
  [[nodiscard]] importer::Facts injection() const;

  void add_facts(const importer::Facts& facts);

  // Writes the run file and removes the folder. Returns the libraries that the program loaded.
  std::set<std::string> finish(int exit_status);
  void discard() const;

 private:
  void keep_chunks() const;

  std::filesystem::path output_;
  std::filesystem::path folder_;
  std::filesystem::path kept_chunks_;
  importer::ChunkFolderLock lock_;
  std::optional<base::Descriptor> manifest_;
};

}  // namespace assay::record
