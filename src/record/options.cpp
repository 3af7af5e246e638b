#include "record/options.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"

namespace assay::record {
namespace {

template <auto kMember>
OptionField of_request(TraceRequest& request) {
  return &(request.*kMember);
}

template <auto kMember>
OptionField of_sampling(TraceRequest& request) {
  return &(request.sampling.*kMember);
}

constexpr std::string_view kCacheHelp =
    "Reuse a stored run if nothing that it depends on has changed";
constexpr std::string_view kInputHelp = "A file, folder or glob that the run depends on";

constexpr auto kRecordingOptions = std::to_array<RecordingOption>({
    {"capture", "--capture", of_request<&TraceRequest::capture>,
     "Record only within this range (NAME or NAME@DOMAIN), or from cudaProfilerStart",
     "cudaProfilerStart: only from that call on"},
    {"all_calls", "--all-calls", of_request<&TraceRequest::keeps_chatter>,
     "Keep cudaGetDevice and the like"},
    {"operators", "--operators", of_sampling<&Sampling::operators>,
     "Record PyTorch's operators, with their modules and Python lines"},
    {"shapes", "--shapes", of_sampling<&Sampling::shapes>,
     "That, and the sizes of their inputs, which give FLOP/s"},
    {"stacks", "--stacks", of_sampling<&Sampling::stacks>,
     "Record the call path of each CUDA call, and operators"},
    {"cpu", "--cpu", of_sampling<&Sampling::cpu>, "That, and sample the call path of every thread"},
    {"cpu_rate", "--cpu-rate", of_sampling<&Sampling::cpu_rate>, "Samples a second (default: 200)",
     "", "cpu"},
    {"cpu_clock", "--cpu-clock", of_sampling<&Sampling::cpu_clock>,
     "cpu (the default); real, which adds waiting; or perf, for high rates", "", "cpu"},
    {"cpu_events", "--cpu-events", of_sampling<&Sampling::cpu_events>,
     "Also page_faults, context_switches, cycles, instructions or cache_misses", "", "cpu"},
    {"mpi", "--mpi", of_sampling<&Sampling::mpi>,
     "Record MPI's calls, with their paths, peers and bytes"},
    {"openmp", "--openmp", of_sampling<&Sampling::openmp>,
     "Record OpenMP's regions, tasks and waits as ranges"},
    {"opencl", "--opencl", of_sampling<&Sampling::opencl>,
     "Record OpenCL's calls, kernels and copies"},
    {"pc", "--pc", of_sampling<&Sampling::pc>, "Sample the GPU's instructions and stall reasons"},
    {"pc_period", "--pc-period", of_sampling<&Sampling::pc_period>,
     "Cycles between samples, a power of two (default: 4096)", "", "pc"},
    {"pc_mode", "--pc-mode", of_sampling<&Sampling::pc_mode>,
     "exact (the default); or continuous, which lets kernels overlap and sees graphs, at 262144 "
     "cycles",
     "", "pc"},
    {"counters", "--counters", of_sampling<&Sampling::counters>,
     "Sample the use of the SMs, tensor cores, DRAM, PCIe and NVLink over time"},
    {"counter_rate", "--counter-rate", of_sampling<&Sampling::counter_rate>,
     "Samples a second (default: 2000)", "", "counters"},
    {"no_sources", "--no-sources", of_request<&TraceRequest::omits_sources>,
     "Do not keep the text of your Python files in the run",
     "Do not keep the text of the kernels' source files in the run"},
    {"distinct", "--distinct", of_request<&TraceRequest::is_distinct>, "",
     "Profile one launch of each kernel and shape, which stands for its repeats"},
    {"flush_caches", "--flush-caches", of_request<&TraceRequest::flushes_caches>, "",
     "Empty the caches before each pass over a launch, as ncu does"},
    {"tool", "--tool", of_request<&TraceRequest::tool>, "What records: assay (the default) or nsys",
     "What records: assay (the default) or ncu"},
    {"tool_options", "--tool-option", of_request<&TraceRequest::tool_options>,
     "For nsys, as in --tool-option=--name=value", "For ncu, as in --tool-option=--name=value"},
    {"cache", "--cache", of_request<&TraceRequest::uses_cache>, kCacheHelp, kCacheHelp, "", false},
    {"inputs", "--input", of_request<&TraceRequest::inputs>, kInputHelp, kInputHelp, "cache",
     false},
});

}  // namespace

std::span<const RecordingOption> recording_options() { return kRecordingOptions; }

const RecordingOption& recording_option(std::string_view name) {
  const auto* found = std::ranges::find(kRecordingOptions, name, &RecordingOption::name);
  if (found == kRecordingOptions.end()) base::fail("a recording has no option '{}'", name);
  return *found;
}

std::string recording_options_text(TraceRequest request) {
  std::vector<std::string> values;
  for (const RecordingOption& option : kRecordingOptions) {
    if (!option.changes_the_run) continue;
    values.push_back(std::visit([](const auto* value) { return fmt::format("{}", *value); },
                                option.field(request)));
  }
  return fmt::format("{}", values);
}

}  // namespace assay::record
