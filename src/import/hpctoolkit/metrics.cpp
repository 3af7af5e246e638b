#include "import/hpctoolkit/metrics.hpp"

#include "base/text.hpp"

namespace assay::importer::hpctoolkit {
namespace {

struct Unit {
  std::string_view written;
  std::string_view suffix;
  double scale;
};

constexpr auto kUnits = std::to_array<Unit>({{" (sec)", "_ns", 1e9},
                                             {" (s)", "_ns", 1e9},
                                             {" (usec)", "_ns", 1e3},
                                             {" (us)", "_ns", 1e3},
                                             {" (B)", "_bytes", 1},
                                             {"", "", 1}});

// Each row is a glob of plain names, and a metric of Assay that these add to. GPUOP is not gpu_ns,
// because it also counts waiting and allocating.
constexpr auto kCommonMetrics = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cputime_ns", "cpu_ns"},
    {"realtime_ns", "real_ns"},
    {"gker_ns", "kernel_ns"},
    {"gker_ns", "gpu_ns"},
    {"gxcopy_ns", "copy_ns"},
    {"gxcopy_ns", "gpu_ns"},
    {"gicopy_ns", "gpu_ns"},
    {"gmset_ns", "gpu_ns"},
    {"gker_count", "launches"},
    {"gxcopy_count", "copies"},
    {"gxcopy_*_bytes", "copy_bytes"},
});

// These are not repeated under their plain names, and the period of sampling is no sum.
constexpr std::string_view kNotKept =
    "cputime_ns realtime_ns gker_ns gxcopy_ns gker_count gxcopy_count gsamp_per_cyc";

// Returns "gins_stl_gmem" for "GINS:STL_GMEM".
std::string plain_metric_name(std::string_view written) {
  std::string name;
  for (const char c : base::to_lower(written)) {
    if (base::is_lower(c) || base::is_digit(c)) {
      name += c;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || base::is_digit(name.front()) ? "metric_" + name : name;
}

std::optional<std::uint16_t> inclusive_id(const DbFile& meta, std::uint64_t metric,
                                          std::uint64_t stride) {
  constexpr std::uint8_t kInclusiveScope = 2;
  for (const std::uint64_t instance :
       meta.array(metric + 0x08, meta.at<std::uint16_t>(metric + 0x18), stride, 0x0a)) {
    if (meta.at<std::uint8_t>(meta.pointer(instance) + 0x08) == kInclusiveScope)
      return meta.at<std::uint16_t>(instance + 0x08);
  }
  return std::nullopt;
}

}  // namespace

Metrics read_metrics(const DbFile& meta) {
  Metrics metrics;
  std::map<std::string, std::uint32_t> numbers;
  std::map<std::string, int> uses;
  const std::uint64_t section = meta.section(2);
  for (const std::uint64_t metric : meta.array(section, meta.at<std::uint32_t>(section + 0x08),
                                               meta.at<std::uint8_t>(section + 0x0c), 0x1c)) {
    const auto id = inclusive_id(meta, metric, meta.at<std::uint8_t>(section + 0x0d));
    if (!id) continue;
    std::string_view written = meta.text(metric);
    const Unit& unit = *std::ranges::find_if(
        kUnits, [&](const Unit& one) { return written.ends_with(one.written); });
    written.remove_suffix(unit.written.size());
    std::string name = plain_metric_name(written);
    // Two metrics with one plain name must not be added up.
    if (const int use = ++uses[name + std::string(unit.suffix)]; use > 1)
      name += fmt::format("__{}", use);
    name += unit.suffix;
    if (std::ranges::count(kCommonMetrics, name, &decltype(kCommonMetrics)::value_type::second) > 0)
      name.insert(0, "metric__");

    metrics.terms.resize(std::max<std::size_t>(metrics.terms.size(), *id + 1));
    std::vector<Metrics::Term>& terms = metrics.terms[*id];
    if (!terms.empty()) base::fail("damaged: two metrics have the id {}", *id);
    const auto add_to = [&](std::string_view target, bool is_common) {
      const auto [entry, is_new] = numbers.try_emplace(std::string(target), metrics.all.size());
      if (is_new) metrics.all.push_back({entry->first, is_common});
      terms.push_back({entry->second, unit.scale});
    };
    for (const auto& [glob, common] : kCommonMetrics) {
      if (base::matches_glob(glob, name)) add_to(common, true);
    }
    if (!base::has_item(kNotKept, name)) add_to(name, false);
  }
  return metrics;
}

}  // namespace assay::importer::hpctoolkit
