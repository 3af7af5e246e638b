// Estimates the host's time that the recording tool added to a process.
#pragma once

#include "analysis/step/activity.hpp"
#include "analysis/trace/sites.hpp"

namespace assay::analysis {

class RecordingCost {
 public:
  RecordingCost(const run::Run& run, const Activity& activity, const Sites& sites);

  // Returns the cost of a call, and of the operators that its thread began since `since`.
  [[nodiscard]] run::Time of(const Activity::Call& call, run::Time since) const;

 private:
  const Activity& activity_;
  const Sites& sites_;
  bool serialises_ = false;
  double call_ns_ = 0;
  double frame_ns_ = 0;
  double operator_ns_ = 0;
};

}  // namespace assay::analysis
