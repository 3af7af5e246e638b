// Pairs the ranks' messages and collectives, and so finds which call waited for which rank.
#pragma once

#include "analysis/mpi/job.hpp"

namespace assay::analysis::mpi {

// A call waited from its start until another rank began the call that it needed.
struct Wait {
  Time since = 0;  // the two ranks were last known to be in step then
  Time from = 0;
  Time until = 0;
  run::SpanNumber span = 0;  // of the waiting call
  run::Tid late_thread = 0;
};

// Shelves each wait under the waiting rank and the late one. It adds to the job's doubts.
void find_waits(Job& job, Shelf<Wait>& waits);

}  // namespace assay::analysis::mpi
