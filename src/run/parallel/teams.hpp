// Says for which parallel region of OpenMP a worker was working at some time.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "run/ranges.hpp"

namespace assay::run {

class Teams {
 public:
  struct Membership {
    Time start = 0;
    Time end = 0;
    Moment opened;  // the region's thread and start
    PathId path = 0;
  };

  // A thread's memberships must be added in order.
  std::vector<Membership>& of(Tid worker) { return by_worker_[worker]; }

  // Returns null if the thread was no worker then. The thread that opens a region is none.
  [[nodiscard]] const Membership* at(Tid tid, Time time) const {
    const auto found = by_worker_.find(tid);
    if (found == by_worker_.end()) return nullptr;
    const auto later = std::ranges::upper_bound(found->second, time, {}, &Membership::start);
    return later == found->second.begin() || later[-1].end <= time ? nullptr : &later[-1];
  }

 private:
  std::unordered_map<Tid, std::vector<Membership>> by_worker_;
};

}  // namespace assay::run
