// Runs that need not be recorded again, because nothing that they depend on has changed.
#pragma once

#include <map>
#include <set>

#include "base/cache.hpp"
#include "record/request.hpp"

namespace assay::record {

class RunCache {
 public:
  // Takes stock of all that the run depends on. This must come before the program runs.
  explicit RunCache(const TraceRequest& request);

  // Writes the stored run to `output`, or else says why there is none.
  [[nodiscard]] std::optional<std::string> restore(const std::filesystem::path& output) const;

  // `libraries` were loaded as the program ran. Returns why the run was not stored, if it was not.
  [[nodiscard]] std::optional<std::string> store(const std::filesystem::path& run,
                                                 const std::set<std::string>& libraries) const;

 private:
  [[nodiscard]] std::vector<std::string> differences(const importer::Facts& stored) const;
  [[nodiscard]] std::vector<std::string> changed_libraries(const importer::Facts& stored) const;
  const std::string& digest(const std::filesystem::path& path) const;

  base::Cache cache_;
  std::string group_;
  importer::Facts key_;
  std::filesystem::file_time_type began_ = std::filesystem::file_time_type::clock::now();
  mutable std::map<std::filesystem::path, std::string> digests_;
};

}  // namespace assay::record
