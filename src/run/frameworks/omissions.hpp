// Says what the format of an imported run never records. A loss is a gap in what a tool meant to
// record; an omission is there by design, and matters only to the questions that depend on it.
#pragma once

#include <set>

#include "run/run.hpp"

namespace assay::run {

// The provenance lists a run's omissions under this key, by the names in omissions.cpp.
constexpr std::string_view kOmittedKey = "omitted";

// The provenance has this key if some operators come from the ranges of emit_nvtx.
constexpr std::string_view kAnnotatedOperatorsKey = "emit_nvtx";

enum class Omission : std::uint8_t {
  kTimeline,     // there are only totals: no times, no order, no calls and no transfers
  kDriverCalls,  // most calls of CUDA's driver
  kEventCalls,   // the calls that create, record and destroy events
  kEventWaits,
  kIdleCalls,        // every call that started no GPU work
  kStreams,          // the work's streams are hardware queues, which several streams may share
  kHostMemoryKinds,  // whether a copy's host memory is pageable
  kCopySizes,
  kTransfersInKernels,  // some copies or memsets are recorded only as the kernels that did them
  kCalls,               // every call
  kCopies,              // every copy
  kCount,
};

std::string omissions_text(const std::set<Omission>& omissions);

// Returns a phrase such as "it leaves out most calls of CUDA's driver", for the first of these
// omissions that the run has.
std::optional<std::string> first_omission(const Run& run, std::initializer_list<Omission> wanted);

// Returns such a phrase if the run may lack calls of this name.
std::optional<std::string> omission_of_call(const Run& run, const Api& api, std::string_view call);

// Returns the interfaces whose calls the run holds, or CUDA's if it holds none.
std::vector<const Api*> apis_of(const Run& run);

// This loss stands for the calls that were made before a trace began, whose work is in the trace.
constexpr std::string_view kBeforeTrace = "before_trace";

// This loss stands for GPU work that was called for, but had not ended when a trace did.
constexpr std::string_view kAfterTrace = "after_trace";

}  // namespace assay::run
