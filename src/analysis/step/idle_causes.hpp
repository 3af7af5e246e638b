// Cuts the time in which a process has no GPU work into pieces, each with the reason for it.
#pragma once

#include "analysis/step/activity.hpp"
#include "analysis/trace/sites.hpp"

namespace assay::analysis {

enum class IdleCause : std::uint8_t {
  kHostWork,
  kLaunchBound,
  kSynchronisation,
  kPageableCopy,
  kAllocation,
  kSlowCall,
  kCommunication,
  kBetweenKernels,
  kRecording,
  kUnknown,  // the run has no calls, which would tell the other causes apart
};

std::string_view name_of(IdleCause cause);

// Returns the cause that a call which makes the host wait is.
IdleCause cause_of_block(const Activity::Call& call);

struct IdlePiece {
  Interval time;
  IdleCause cause = IdleCause::kHostWork;
  run::Tid tid = 0;  // of the thread that the GPU waits for, or 0

  // The call that is to blame, or for the host's own work the call that ends it. It may be null.
  const Activity::Call* call = nullptr;
};

// Visits, in order, pieces that cover exactly the parts of `windows` without GPU work.
void for_each_idle_piece(const run::Run& run, const Activity& activity, const Sites& sites,
                         const std::vector<Interval>& windows,
                         const std::function<void(const IdlePiece&)>& visit);

}  // namespace assay::analysis
