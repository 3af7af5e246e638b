#include "collector/settings.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "collector/chunk_format.hpp"

namespace assay::collector {
namespace {

// Using iostreams would bring a second copy of the C++ locale machinery into the program.
bool read_item(std::FILE* file, std::string& item) {
  item.clear();
  for (int c = 0; (c = std::fgetc(file)) != EOF; item += static_cast<char>(c)) {
    if (c == 0) return true;
  }
  return false;
}

template <class Record>
Record* map_record(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* page = ::mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  return page == MAP_FAILED ? nullptr : static_cast<Record*>(page);
}

}  // namespace

std::optional<Settings> Settings::read(const std::string& folder) {
  std::FILE* file = std::fopen((folder + "/" + chunk::kSettingsFile).c_str(), "re");
  if (file == nullptr) return std::nullopt;
  Settings settings = {.folder = folder};
  const std::map<std::string_view, std::vector<std::string>*> lists = {
      {chunk::kCuptiKey, &settings.cupti_candidates},
      {chunk::kUnwinderKey, &settings.unwinder},
      {chunk::kSampledCounterKey, &settings.sampled_counters},
      {chunk::kOmitKey, &settings.omitted_calls},
      {chunk::kMetricKey, &settings.metrics},
      {chunk::kOptionalMetricKey, &settings.optional_metrics},
      {chunk::kKernelKey, &settings.kernels},
      {chunk::kIncludeKey, &settings.included_ranges},
      {chunk::kExcludeKey, &settings.excluded_ranges}};
  const std::map<std::string_view, bool*> switches = {
      {chunk::kHelpersKey, &settings.counts_helpers},
      {chunk::kByInstructionKey, &settings.by_instruction},
      {chunk::kDistinctKey, &settings.is_distinct},
      {chunk::kFlushCachesKey, &settings.flushes_caches},
      {chunk::kCaptureProfilerKey, &settings.capture_profiler},
      {chunk::kSkipMigrationsKey, &settings.skip_migrations},
      {chunk::kFrameworksKey, &settings.watches_frameworks},
      {chunk::kOperatorsKey, &settings.records_operators},
      {chunk::kShapesKey, &settings.records_shapes},
      {chunk::kListLibrariesKey, &settings.list_libraries}};
  for (std::string key, value; read_item(file, key) && read_item(file, value);) {
    const std::uint64_t number = std::strtoull(value.c_str(), nullptr, 10);
    if (const auto list = lists.find(key); list != lists.end()) list->second->push_back(value);
    if (const auto found = switches.find(key); found != switches.end()) *found->second = true;
    if (key == chunk::kOnlyCuptiKey) settings.only_cupti = value;
    if (key == chunk::kMemoryKey) settings.memory_bytes = number;
    if (key == chunk::kCpuPeriodKey) settings.cpu_period_ns = static_cast<std::int64_t>(number);
    if (key == chunk::kCpuClockKey) settings.cpu_clock = value;
    if (key == chunk::kCpuEventKey) settings.cpu_events.push_back(chunk::Clock{number});
    if (key == chunk::kPcPeriodKey) settings.pc_period = number;
    if (key == chunk::kPcModeKey) settings.is_pc_continuous = value == chunk::kContinuous;
    if (key == chunk::kCounterPeriodKey) settings.counter_period_ns = number;
    if (key == chunk::kSkipKey) settings.skip = number;
    if (key == chunk::kCountKey) settings.count = number;
    if (key == chunk::kCaptureRangeKey) settings.capture_range = value;
  }
  std::fclose(file);
  settings.write_error = map_record<std::int32_t>(folder + "/" + chunk::kWriteErrorFile);
  settings.progress = map_record<chunk::Progress>(folder + "/" + chunk::kProgressFile);
  return settings;
}

void Settings::add_progress(std::int64_t chunk::Progress::* field, std::int64_t amount) const {
  if (progress != nullptr) std::atomic_ref(progress->*field) += amount;
}

}  // namespace assay::collector
