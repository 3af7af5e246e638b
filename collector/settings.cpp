#include "collector/settings.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "collector/chunk_format.hpp"

namespace assay::collector {
namespace {

// Not iostreams: a second copy of the C++ locale machinery does not belong in the program.
bool read_item(std::FILE* file, std::string& item) {
  item.clear();
  for (int c = 0; (c = std::fgetc(file)) != EOF; item += static_cast<char>(c)) {
    if (c == 0) return true;
  }
  return false;
}

}  // namespace

std::optional<Settings> Settings::read(const std::string& folder) {
  std::FILE* file = std::fopen((folder + "/" + chunk::kSettingsFile).c_str(), "re");
  if (file == nullptr) return std::nullopt;
  Settings settings = {.folder = folder};
  for (std::string key, value; read_item(file, key) && read_item(file, value);) {
    if (key == chunk::kCuptiKey) settings.cupti_candidates.push_back(value);
    if (key == chunk::kOnlyCuptiKey) settings.only_cupti = value;
    if (key == chunk::kOmitKey) settings.omitted_calls.push_back(value);
    if (key == chunk::kMemoryKey) settings.memory_bytes = std::strtoull(value.c_str(), nullptr, 10);
    if (key == chunk::kCaptureRangeKey) settings.capture_range = value;
    if (key == chunk::kCaptureProfilerKey) settings.capture_profiler = true;
    if (key == chunk::kSkipMigrationsKey) settings.skip_migrations = true;
    if (key == chunk::kListLibrariesKey) settings.list_libraries = true;
  }
  std::fclose(file);
  return settings;
}

}  // namespace assay::collector
