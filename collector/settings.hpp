#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace assay::collector {

struct Settings {
  std::string folder;
  std::vector<std::string> cupti_candidates;
  std::string only_cupti;
  std::vector<std::string> omitted_calls;
  std::size_t memory_bytes = 0;
  std::string capture_range;
  bool capture_profiler = false;
  bool skip_migrations = false;
  bool list_libraries = false;
  std::int32_t* write_error = nullptr;  // that file, mapped

  // Nothing if `folder` is not a recording folder, as when its recording is over.
  static std::optional<Settings> read(const std::string& folder);
};

}  // namespace assay::collector
