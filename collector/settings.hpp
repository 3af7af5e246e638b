// Reads the settings that Assay leaves for the collector in the recording folder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collector/chunk_format.hpp"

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
  std::vector<std::string> metrics;
  std::vector<std::string> optional_metrics;
  std::vector<std::string> kernels;
  std::vector<std::string> included_ranges;
  std::vector<std::string> excluded_ranges;
  bool counts_helpers = false;
  std::uint64_t skip = 0;
  std::uint64_t count = UINT64_MAX;
  bool by_instruction = false;
  bool is_distinct = false;
  bool flushes_caches = false;
  bool list_libraries = false;
  std::vector<std::string> unwinder;  // empty unless call paths are wanted
  std::int64_t cpu_period_ns = 0;     // 0 unless CPU samples are wanted
  std::string cpu_clock;
  std::vector<chunk::Clock> cpu_events;
  std::uint64_t pc_period = 0;
  bool is_pc_continuous = false;
  std::uint64_t counter_period_ns = 0;  // 0 unless counters over time are wanted
  std::vector<std::string> sampled_counters;
  bool watches_frameworks = false;
  bool records_operators = false;
  bool records_shapes = false;
  std::int32_t* write_error = nullptr;  // chunk::kWriteErrorFile, mapped into memory
  chunk::Progress* progress = nullptr;  // chunk::kProgressFile, likewise

  void add_progress(std::int64_t chunk::Progress::* field, std::int64_t amount) const;

  // Returns nothing if `folder` is not a recording folder, as when its recording is over.
  static std::optional<Settings> read(const std::string& folder);
};

}  // namespace assay::collector
