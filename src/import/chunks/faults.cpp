#include "import/chunks/faults.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "base/text.hpp"
#include "import/shared/cupti_names.hpp"
#include "run/counter_samples.hpp"
#include "run/operators.hpp"
#include "run/paths.hpp"

namespace assay::importer {
namespace {

// These values come from cupti_result.h.
constexpr int kNotCompatible = 14;
constexpr int kNotInitialized = 15;
constexpr int kOutOfMemory = 8;
constexpr int kNotImplemented = 11;
constexpr int kHardwareBusy = 26;
constexpr int kInsufficientPrivileges = 35;
constexpr int kMultipleSubscribers = 39;

constexpr std::string_view kOtherTool =
    "another tool in the process uses CUPTI, which serves one at a time; turn off torch.profiler, "
    "Nsight, compute-sanitizer, cuda-gdb or the like";

std::string explain_result(std::int64_t result, const Versions& versions) {
  switch (result) {
    case kMultipleSubscribers:
      return std::string(kOtherTool);
    case kNotCompatible:
    case kNotInitialized:
      return fmt::format(
          "the CUPTI of CUDA {} does not work with this driver, which is for CUDA {}; update the "
          "driver, or set ASSAY_CUPTI to a libcupti.so that fits it",
          cupti_release(versions.cupti), cuda_version(versions.driver));
    case kInsufficientPrivileges:
      return "profiling is restricted to administrators; run as root, or load the driver with "
             "NVreg_RestrictProfilingToAdminUsers=0. Without counters, `assay triage` still reads "
             "a trace";
    case kHardwareBusy:
      return "another profiler holds the GPU's counters; stop it, or DCGM with `dcgmi profile "
             "--pause`";
    case kNotImplemented:
      return fmt::format(
          "the CUPTI of CUDA {} is too old for this; use one from 12.6 on, or --tool ncu",
          cupti_release(versions.cupti));
    case kOutOfMemory:
      return "CUPTI ran out of memory; leave it some, on the GPU and on the host";
    default:
      return fmt::format(
          "the CUPTI of CUDA {} failed, on a driver for CUDA {}; try --tool nsys or ncu",
          cupti_release(versions.cupti), cuda_version(versions.driver));
  }
}

}  // namespace

std::string explain_fault(const chunk::Note& fault, std::string_view what, std::string_view words,
                          const Versions& versions) {
  switch (static_cast<chunk::Fault>(fault.a)) {
    case chunk::Fault::kNoCupti:
      return fmt::format("no CUPTI could be loaded{}; {}",
                         what.empty() ? "" : fmt::format(" ({})", what), kCuptiRemedy);
    case chunk::Fault::kCuptiCall:
      return fmt::format("{} ({}: {})", explain_result(fault.b, versions), what, words);
    case chunk::Fault::kTakenOver:
      return std::string(kOtherTool);
    case chunk::Fault::kUnknownMetric: {
      const std::string_view stem = what.substr(0, what.find('.'));
      if (base::has_item(words, stem))
        return fmt::format(
            "'{}' needs another suffix, such as .sum, .ratio or "
            ".avg.pct_of_peak_sustained_elapsed, or --tool ncu",
            what);
      return fmt::format("this GPU has no metric '{}'{}", what,
                         base::suggest(stem, base::split(words)));
    }
    case chunk::Fault::kUnseenWork:
      return fmt::format("CUPTI does not report all the work of {}", what);
    case chunk::Fault::kUnknownRecord:
      return fmt::format(
          "the CUPTI of CUDA {} gave records of a kind ({}) that Assay does not read; if the "
          "program does not use CUPTI itself, use a newer Assay",
          cupti_release(versions.cupti), fault.b);
    case chunk::Fault::kUnreadAnnotation:
      return fmt::format("the collector could not read from NVTX {}", what);
    case chunk::Fault::kUnreadModule:
      return "the collector could not read a module that the program loaded, and so cannot tell "
             "whether its kernels launch others";
    case chunk::Fault::kCannotFlush:
      return "the caches could not be flushed: the driver cannot compile PTX, or the GPU's memory "
             "is full";
    case chunk::Fault::kNoGpu:
      return fmt::format(
          "the CUDA driver found no GPU; {}. For a program that uses OpenCL, add --opencl",
          kGpuRemedy);
    default:
      return "the collector could not get memory or a thread; raise the program's limits";
  }
}

run::Loss explain_gap(const chunk::Note& gap, std::string_view what, std::string_view words,
                      const Versions& versions) {
  const auto loss = [](std::string_view name, std::string detail, std::int64_t count = 1) {
    return run::Loss{.name = std::string(name), .count = count, .detail = std::move(detail)};
  };
  switch (static_cast<chunk::Gap>(gap.a)) {
    case chunk::Gap::kNoUnwinder:
      return loss(run::kMissingCpuSamples, fmt::format("no stack could be walked: {}", what));
    case chunk::Gap::kUnknownPython:
      return loss(run::kUnnamedFrames, fmt::format("the functions of Python {} cannot be read; "
                                                   "those of the usual builds of 3.11 to 3.14 can",
                                                   what));
    case chunk::Gap::kUnknownTorch:
      return loss(
          run::kMissingOperators,
          fmt::format("this build of PyTorch gives no {}; the usual builds from 2.7 on do", what));
    case chunk::Gap::kNoTimer:
      return loss(run::kMissingCpuSamples,
                  fmt::format("a thread got no timer: {}; raise `ulimit -i`",
                              std::generic_category().message(static_cast<int>(gap.b))));
    case chunk::Gap::kCuptiTooOldToSample:
      return loss(run::kMissingGpuSamples,
                  fmt::format("the CUPTI of CUDA {} cannot sample while it traces; set ASSAY_CUPTI "
                              "to that of CUDA 12.8 Update 1 or later",
                              cupti_release(versions.cupti)));
    case chunk::Gap::kDroppedGpuSamples:
      if (!what.empty()) {
        return loss(run::kMissingGpuSamples,
                    "CUPTI gave no instruction for them, as happens in separately compiled "
                    "functions; build with -dlto, or without -rdc",
                    gap.b);
      }
      return loss(run::kMissingGpuSamples, "the GPU dropped them; raise --pc-period",
                  std::max<std::int64_t>(gap.b, 1));
    default:
      return loss(run::kMissingGpuSamples,
                  fmt::format("{} ({}: {})", explain_result(gap.b, versions), what, words));
  }
}

run::Loss explain_counter_loss(const chunk::Note& note, std::string_view what,
                               std::string_view words, const Versions& versions) {
  std::string why = fmt::format("{} ({}: {})", explain_result(note.b, versions), what, words);
  if (note.kind == chunk::NoteKind::kCountersOverflowed) {
    why = "samples came faster than they could be read; lower --counter-rate";
  } else if (note.b == kNotImplemented) {
    why = fmt::format(
        "the CUPTI of CUDA {} cannot sample counters; set ASSAY_CUPTI to one from "
        "12.6 on",
        cupti_release(versions.cupti));
  } else if (note.b == kHardwareBusy) {
    why += ". Of processes that share a GPU, only the first gets them";
  }
  return {.name = std::string(run::kMissingCounterSamples),
          .detail = fmt::format("on device {}, {}", note.a, why)};
}

std::string explain_write_error(int error) {
  if (error == EINTR)
    return "a signal handler interrupted the collector, and its ranges are missing";
  if (error == EMFILE) return "the program used all its file descriptors; raise `ulimit -n`";
  const bool lacks_space = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return fmt::format("the collector could not write: {}; {}",
                     std::generic_category().message(error),
                     lacks_space ? "free some space, give -o a path on another disk, or record "
                                   "less with --capture"
                                 : "give -o a folder that every process of the program can write");
}

}  // namespace assay::importer
