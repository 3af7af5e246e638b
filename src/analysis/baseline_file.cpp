#include "analysis/baseline_file.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"

namespace assay::analysis {
namespace {

constexpr std::string_view kHeading = "assay-baseline ";
constexpr std::string_view kVersion = "1";

// Without a last line, a file cut short would read as one with fewer kernels.
constexpr std::string_view kEnd = "end";

BaselineEntry entry_in(std::string_view line) {
  if (line.starts_with("<<<<<<<") || line.starts_with("======="))
    base::fail("holds an unresolved merge conflict");
  const std::vector<std::string_view> fields = base::split(line);
  if (fields.size() != 2 + kBaselineMetrics.size())
    base::fail("expected a name, an architecture and {} values", kBaselineMetrics.size());
  BaselineEntry entry = {std::string(fields[0]), binary::Architecture::parse(fields[1])};
  for (std::size_t metric = 0; metric < kBaselineMetrics.size(); ++metric) {
    std::string_view text = fields[2 + metric];
    const bool named = base::take_until(text, '=') == kBaselineMetrics.at(metric);
    const auto value = base::parse_integer(text);
    if (!named || (text != "unbounded" && value.value_or(-1) < 0)) {
      base::fail("expected {}=NUMBER, not '{}'", kBaselineMetrics.at(metric), fields[2 + metric]);
    }
    entry.values.at(metric) = value ? static_cast<std::uint64_t>(*value) : kUnbounded;
  }
  return entry;
}

}  // namespace

std::string metric_text(std::uint64_t value) {
  return value == kUnbounded ? "unbounded" : std::to_string(value);
}

std::vector<BaselineEntry> read_baseline(const std::filesystem::path& path) {
  const std::string text = base::read_file(path);
  std::string_view rest = text;
  base::consume(rest, "\xef\xbb\xbf");
  if (!base::consume(rest, kHeading)) base::fail("{}: is not a baseline", path.string());
  if (const std::string_view version = base::trim(base::take_until(rest, '\n'));
      version != kVersion) {
    base::fail("{}: this release reads baselines of version {}, not {}", path.string(), kVersion,
               version);
  }
  std::vector<BaselineEntry> entries;
  for (std::size_t number = 2; !rest.empty(); ++number) {
    const std::string_view line = base::trim(base::take_until(rest, '\n'));
    if (line == kEnd && base::trim(rest).empty()) return entries;
    if (line.empty() || line.starts_with('#')) continue;
    entries.push_back(
        base::about(fmt::format("{}:{}", path.string(), number), [&] { return entry_in(line); }));
  }
  base::fail("{}: truncated: its last line is not '{}'", path.string(), kEnd);
}

void write_baseline(const std::filesystem::path& path, std::vector<BaselineEntry> entries) {
  std::ranges::sort(entries);
  std::string text =
      fmt::format("{}{}\n# Written by `assay baseline`. Run it again to accept a change.\n",
                  kHeading, kVersion);
  for (const auto& [name, arch, values] : entries) {
    if (name.empty() || name.starts_with('#') || std::ranges::any_of(name, base::is_space)) {
      base::fail("{}: the name '{}' cannot be stored", path.string(), name);
    }
    text += fmt::format("{} {}", name, arch.name());
    for (std::size_t metric = 0; metric < values.size(); ++metric) {
      text += fmt::format(" {}={}", kBaselineMetrics.at(metric), metric_text(values.at(metric)));
    }
    text += '\n';
  }
  base::write_atomically(path, fmt::format("{}{}\n", text, kEnd));
}

}  // namespace assay::analysis
