// Charges the time that ranks waited to the code that made the others late.
//
// Since two ranks were last in step, the late one did more of something than the one that waited.
// So its profile over that time, less the other's, is the cause. That is not always the code which
// it ran while the other waited. Time in which a rank itself waited counts for neither, so a delay
// that runs down a chain of ranks is charged to the first.
#pragma once

#include <functional>

#include "analysis/mpi/thread_profile.hpp"

namespace assay::analysis::mpi {

class Delays {
 public:
  // `spans_of` gives a rank's spans on the job's clock.
  using SpansOf = std::function<std::vector<run::Span>(std::int64_t)>;

  Delays(const Job& job, const Shelf<Wait>& waits, const structure::Contexts& contexts, Time period,
         const SpansOf& spans_of);

  // Returns a rank's share of all the waiting, by node. The ranks' shares add up to it.
  [[nodiscard]] TimeByNode of(std::int64_t rank) const;

 private:
  struct Part {
    structure::NodeId node;
    Time time;
  };

  void add_rank(std::int64_t rank, const std::vector<run::Span>& spans, Time period);

  const Shelf<Wait>& waits_;
  const structure::Contexts& contexts_;
  Shelf<Part> differences_;                // by the rank that ran them and the late rank
  std::map<std::int64_t, Time> excesses_;  // how much longer each late rank worked than the others
  std::map<std::int64_t, structure::NodeId> late_calls_;
  std::map<std::int64_t, Time> shares_;
  Time all_waiting_ = 0;
};

}  // namespace assay::analysis::mpi
