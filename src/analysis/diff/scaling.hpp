// Finds, by call path, the time that a run on more ranks loses against perfect scaling.
#pragma once

#include "analysis/tree/call_tree.hpp"
#include "analysis/verdict/account.hpp"

namespace assay::analysis {

// Under strong scaling the whole problem stays the same, and under weak scaling each rank's part.
enum class Scaling : std::uint8_t { kStrong, kWeak };

struct ScalingRequest {
  Scaling scaling = Scaling::kStrong;
  std::string metric;  // by default, the first that both runs have of real_ns, cpu_ns and gpu_ns
  double margin = 5;   // the loss that still passes, in percent
};

struct ScalingRow {
  std::vector<std::string> path;  // empty for the whole run
  double old_mean = 0;            // inclusive, for each rank
  double new_mean = 0;
  double expected = 0;  // what new_mean would be with perfect scaling
  double loss = 0;  // inclusive, as a percentage of the new run's whole time; a gain is negative
  double self_loss = 0;
};

struct ScalingLoss {
  ScalingRequest request;  // with the metric that was used
  std::int64_t old_ranks = 0;
  std::int64_t new_ranks = 0;
  std::vector<ScalingRow> rows;  // a parent, then its children from the largest loss
  std::vector<std::string> notes;
  Account account;

  [[nodiscard]] Verdict verdict() const;
};

// `now` must have more ranks than `old`.
ScalingLoss scaling_loss(const run::Scope& old, const run::Scope& now, ScalingRequest request);

}  // namespace assay::analysis
