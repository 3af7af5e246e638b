// Says what one rank's threads did in any interval, apart from waiting for other ranks.
#pragma once

#include <unordered_map>

#include "analysis/mpi/waits.hpp"

namespace assay::analysis::mpi {

using TimeByNode = std::unordered_map<structure::NodeId, Time>;

class ThreadProfiles {
 public:
  // `period` is that of the CPU samples, or 0 if there are none.
  ThreadProfiles(const std::vector<run::Span>& spans, const Shelf<Wait>::Lists& own_waits,
                 Time period);

  // Adds `factor` times what the thread did to `sum`. Returns how long it was not waiting.
  Time add(run::Tid thread, Time start, Time end, std::int64_t factor, TimeByNode& sum) const;

  // Returns the node of the first call that the thread made from about this time on.
  [[nodiscard]] structure::NodeId call_from(run::Tid thread, Time time) const;

 private:
  struct Call {
    Time start;
    Time busy_from;
    Time end;
    structure::NodeId node;
  };
  struct Sample {
    Time time;
    Time weight;
    structure::NodeId node;
  };
  struct Thread {
    std::vector<Call> calls;
    std::vector<Sample> samples;
  };

  void add_gap(const Thread& thread, Time start, Time end, structure::NodeId next_call,
               std::int64_t factor, TimeByNode& sum) const;

  Time period_;
  std::unordered_map<run::Tid, Thread> threads_;
};

}  // namespace assay::analysis::mpi
