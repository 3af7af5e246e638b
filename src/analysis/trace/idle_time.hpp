// Finds the times in which the GPUs of a scope had nothing to do.
#pragma once

#include "analysis/trace/gpu_time.hpp"

namespace assay::analysis {

// CUDA records a copy between two host buffers as it does others, but the CPU makes it, and its
// time is that of waiting for the stream.
inline bool is_gpu_work(const run::Work& work) { return work.direction != "host_to_host"; }

// Says over which time idleness is counted. A whole run has only the first.
enum class IdleOver : std::uint8_t {
  kWork,    // from an instance's first GPU work to its last, as checks and JSON count it
  kRanges,  // over an instance's whole length, which shows a wait before its first work too
};

struct IdleTimes {
  run::Time span_ns = 0;
  std::vector<Interval> gaps;  // in order
};

// Returns the idle times by GPU. A GPU is busy with any work of the run, whoever started it.
std::map<std::int64_t, IdleTimes> idle_times(const run::Scope& scope, IdleOver over);

// Visits the same gaps without keeping them, and returns each GPU's `span_ns`.
std::map<std::int64_t, run::Time> for_each_idle_gap(
    const run::Scope& scope, IdleOver over,
    const std::function<void(std::int64_t, Interval)>& visit);

}  // namespace assay::analysis
