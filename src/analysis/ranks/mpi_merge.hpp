// Adds to a merged run what only all the ranks' messages together show: one clock, who waited, and
// which code made them wait.
#pragma once

#include "analysis/mpi/job.hpp"
#include "run/writer.hpp"

namespace assay::analysis {

class MpiMerge {
 public:
  explicit MpiMerge(run::Writer& writer) : writer_(writer) {}

  // `packed_log` is from mpi::RankLog::pack().
  void add(std::int64_t rank, base::Bytes packed_log);

  // Call this last, when the run has its ranks, their values and their sums. It changes them.
  void finish(const structure::Contexts& contexts);

 private:
  run::Writer& writer_;
  std::optional<mpi::Job> job_;
  std::vector<std::int64_t> without_mpi_;
};

}  // namespace assay::analysis
