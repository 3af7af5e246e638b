// Writes one Kineto trace to a run, as one process.
#pragma once

#include "import/kineto/kineto_trace.hpp"
#include "run/frameworks/omissions.hpp"
#include "run/writer.hpp"

namespace assay::importer::kineto {

// Says where a trace goes in a run that may hold others.
struct Placement {
  run::Pid pid = 0;
  Time epoch = 0;  // the run's time 0, in nanoseconds since 1970
  std::optional<std::int64_t> rank;
};

// Returns what the trace leaves out by design.
std::set<run::Omission> write_trace(Trace& trace, const Placement& placement, run::Writer& writer);

}  // namespace assay::importer::kineto
