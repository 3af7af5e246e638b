// The baseline format: a version line, one sorted line for each kernel and architecture, "end".
#pragma once

#include <array>
#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "binary/architecture.hpp"

namespace assay::analysis {

constexpr std::array<std::string_view, 5> kBaselineMetrics = {
    "registers", "stack_bytes", "shared_bytes", "local_stores", "local_loads"};
constexpr std::uint64_t kUnbounded = std::numeric_limits<std::uint64_t>::max();

struct BaselineEntry {
  std::string name;  // mangled, and stable between build folders
  binary::Architecture arch;
  std::array<std::uint64_t, kBaselineMetrics.size()> values = {};

  friend auto operator<=>(const BaselineEntry&, const BaselineEntry&) = default;
};

// "unbounded", or the number.
std::string metric_text(std::uint64_t value);

std::vector<BaselineEntry> read_baseline(const std::filesystem::path& path);
void write_baseline(const std::filesystem::path& path, std::vector<BaselineEntry> entries);

}  // namespace assay::analysis
