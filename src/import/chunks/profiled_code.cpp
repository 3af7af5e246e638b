#include "import/chunks/profiled_code.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "binary/cubin.hpp"
#include "import/chunks/slim_cubin.hpp"

namespace assay::importer {
namespace {

constexpr std::string_view kStallPrefix = "smsp__pcsamp_warps_issue_stalled_";
constexpr std::string_view kSampleCount = "smsp__pcsamp_sample_count";

// The total also holds what separately compiled functions did, which has no offset in the kernel.
struct Tally {
  double total = 0;
  std::map<std::int64_t, double> by_offset;

  void add(std::optional<std::int64_t> offset, double value) {
    total += value;
    if (offset) by_offset[*offset] += value;
  }
};

using Tallies = std::map<std::string, Tally, std::less<>>;

std::string stored_name(std::string_view metric) {
  for (const auto& [ours, stored] : chunk::kInstructionCounts) {
    if (metric == ours) return stored;
  }
  return std::string(metric);
}

// Samples in a subroutine are named "$caller$callee", and count from the start of that.
std::optional<std::int64_t> start_of(std::string_view function, const std::string& kernel,
                                     const binary::Function* code) {
  if (function == kernel) return 0;
  if (code == nullptr || !function.starts_with('$')) return std::nullopt;
  const auto routine = std::ranges::find(
      code->subroutines, function.substr(function.rfind('$') + 1), &binary::Subroutine::mangled);
  return routine == code->subroutines.end() ? std::nullopt : std::optional(routine->offset);
}

void add_excess(Tallies& tallies, const std::string& metric) {
  const auto real = tallies.find(metric);
  const auto ideal = tallies.find(metric + "_ideal");
  if (real == tallies.end() || ideal == tallies.end()) return;
  Tally& excess = tallies[fmt::format("derived__{}_excessive", metric)] = real->second;
  excess.total -= ideal->second.total;
  for (const auto& [offset, value] : ideal->second.by_offset) excess.by_offset[offset] -= value;
}

Tallies tally(const CodeNotes& notes, const std::string& kernel, const binary::Function* code) {
  Tallies tallies;
  for (const std::string& metric : notes.metrics) tallies[stored_name(metric)];
  for (const CodeNotes::Values& some : notes.values) {
    const auto found = tallies.find(stored_name(some.metric));
    if (found == tallies.end()) continue;
    const std::optional<std::int64_t> start = start_of(some.function, kernel, code);
    for (const auto& [offset, value] : some.values) {
      const auto place =
          start ? std::optional(*start + static_cast<std::uint32_t>(offset)) : std::nullopt;
      found->second.add(place, static_cast<double>(value));
      if (some.metric.starts_with(kStallPrefix))
        tallies[std::string(kSampleCount)].add(place, static_cast<double>(value));
    }
  }
  add_excess(tallies, "memory_l2_theoretical_sectors_global");
  add_excess(tallies, "memory_l1_wavefronts_shared");
  return tallies;
}

// CUPTI leaves out the samples of separately compiled functions, and those of the driver's.
bool are_samples_whole(const binary::Function* code) {
  return code != nullptr && std::ranges::none_of(code->callees, [](const std::string& callee) {
           return binary::is_driver_service(callee) || !binary::is_driver_function(callee);
         });
}

}  // namespace

const ProfiledCode::Cubin* ProfiledCode::cubin_of(std::uint64_t checksum) {
  const auto [entry, is_new] = cubins_.try_emplace(checksum);
  std::optional<Cubin>& cubin = entry->second;
  const std::filesystem::path path =
      folder_ / fmt::format("{}{}", checksum, chunk::kCubinExtension);
  if (std::error_code ignored; is_new && std::filesystem::exists(path, ignored)) {
    std::string content = base::read_file(path);
    try {
      cubin = {profile_.files.size(), binary::functions_of(binary::Elf(content))};
    } catch (const Error&) {
      return nullptr;  // the counters are worth having without the code
    }
    profile_.files.push_back({"cubin", fmt::format("{:016x}.cubin", checksum), std::move(content)});
  }
  return cubin ? &*cubin : nullptr;
}

void ProfiledCode::add(run::ProfiledLaunch& launch, const CodeNotes& notes) {
  const auto own = std::ranges::find(notes.values, launch.symbol, &CodeNotes::Values::function);
  const std::optional<std::uint64_t> checksum =
      own == notes.values.end() ? notes.cubin : own->cubin;
  const binary::Function* code = nullptr;
  if (const Cubin* cubin = checksum ? cubin_of(*checksum) : nullptr) {
    const auto found =
        std::ranges::find(cubin->functions, launch.symbol, &binary::Function::mangled);
    if (found != cubin->functions.end()) {
      code = &*found;
      launch.cubin = cubin->file;
    }
  }
  const auto add_total = [&](std::string_view name, double total) {
    launch.metrics.push_back({profile_.name_number(name), run::metric_value(total)});
  };
  for (const auto& [name, values] : tally(notes, launch.symbol, code)) {
    const bool is_sampled = name == kSampleCount || name.starts_with(kStallPrefix);
    const auto number = profile_.name_number(name);
    if (!is_sampled || are_samples_whole(code)) add_total(name, values.total);
    for (const auto& [offset, value] : values.by_offset) {
      if (value != 0) launch.details.push_back({number, offset, value});
    }
    if (name == run::kExecutedMetric) add_total(run::kOpcodesMetric, values.total);
  }
  if (notes.sampling_period > 0)
    add_total("smsp__pcsamp_interval_cycles", static_cast<double>(notes.sampling_period));
}

// A small cubin stays whole, so that NVIDIA's tools can read it too.
void ProfiledCode::finish() {
  constexpr std::size_t kLargestWhole = 128 << 10;
  for (const auto& [file, names] : profile_.kernels_by_cubin()) {
    std::string& content = profile_.files[file].content;
    if (content.size() > kLargestWhole) content = binary::slim_cubin(binary::Elf(content), names);
  }
}

}  // namespace assay::importer
