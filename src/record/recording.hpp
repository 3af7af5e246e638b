// Manages the folder that the collector writes to, from the start of a recording to its run file.
#pragma once

#include <set>

#include "base/descriptor.hpp"
#include "base/leftovers.hpp"
#include "import/chunks/chunk_folder.hpp"
#include "import/chunks/early_conversion.hpp"
#include "record/request.hpp"

namespace assay::record {

// Returns the collector library that belongs to this Assay. Raises if it is missing.
std::filesystem::path collector_path();

// Returns the copies of CUPTI on this machine, best first.
std::vector<std::filesystem::path> find_cupti();

class Recording {
 public:
  // Replaces a folder that an interrupted recording left, but not one that is in use.
  Recording(const std::filesystem::path& output, const TraceRequest& request);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // Runs a program that loads the collector, and ends the recording.
  Exit run(Launch launch);

  // Ends the recording. Processes that start from now on record nothing.
  void end(int exit_status);

  void add_facts(const importer::Facts& facts);

  // Writes the trace and cleans up. Returns the libraries that the program loaded.
  std::set<std::string> write_trace(const TraceRequest& request);

  // Removes the folder, or moves it to where the chunks are to be kept.
  void clean_up() const;
  void discard() const;

 private:
  void keep_chunks() const;

  std::filesystem::path output_;
  std::filesystem::path folder_;
  std::filesystem::path kept_chunks_;
  Sampling sampling_;
  importer::ChunkFolderClaim claim_;
  base::Leftover leftover_;  // `assay trace` relays signals instead, and writes the run
  std::optional<base::Descriptor> manifest_;
  bool converts_early_ = false;
  std::optional<importer::EarlyConversion> early_;
};

}  // namespace assay::record
