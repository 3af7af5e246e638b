#include "record/guests/runtime_advice.hpp"

#include "base/text.hpp"
#include "run/parallel/runtimes.hpp"

namespace assay::record {

std::vector<std::string> runtime_advice(const TraceRequest& request, const run::Run& run) {
  std::vector<std::string> notes;
  const auto if_unused = [&](std::string_view key, std::string_view note) {
    if (run.fact(key) == run::kUnused) notes.emplace_back(note);
  };
  if_unused(run::kMpiKey,
            "no call of MPI was recorded: the program made none, is linked to MPI statically, or "
            "was started without LD_PRELOAD");
  if_unused(run::kOpenMpKey,
            "no OpenMP was recorded: the program used none, or its runtime has no OMPT; LLVM's "
            "libomp has, and also serves what GCC built, as in `LD_PRELOAD=libomp.so.5 assay trace "
            "...`");
  if_unused(run::kOpenClKey,
            "no call of OpenCL was recorded: the program made none, or was started with a cleared "
            "environment");
  if (request.sampling.mpi && !request.rank &&
      run.database().query("SELECT 1 FROM processes WHERE rank > 0").next())
    notes.emplace_back(
        "this run holds several ranks; to find the late ones, start assay in each, as in `mpiexec "
        "assay trace --mpi -o runs -- ./app`, and then use `assay merge runs`");
  for (const std::string_view event : request.sampling.event_names()) {
    if (base::has_item(run.fact(run::kCpuEventsKey).value_or(""), event)) continue;
    notes.push_back(fmt::format(
        "{} were not recorded: perf does not offer them here, as in most virtual machines, or "
        "kernel.perf_event_paranoid is above 2",
        event));
  }
  return notes;
}

}  // namespace assay::record
