// Moves the times of one machine's clock to that of another, as their common collectives show.
#pragma once

#include "analysis/mpi/rank_log.hpp"

namespace assay::analysis::mpi {

// Two ranks' parts in one collective that synchronises them, each by its own machine's clock.
struct Meeting {
  Time own_start = 0;
  Time own_end = 0;
  Time other_start = 0;
  Time other_end = 0;
};

class ClockMap {
 public:
  // Makes a map that only adds `offset`.
  explicit ClockMap(Time offset = 0) : knots_{{0, offset}} {}

  // There must be at least one meeting.
  explicit ClockMap(std::vector<Meeting> meetings);

  [[nodiscard]] Time operator()(Time own) const;

  // Returns how far off a result can be, at most. It is 0 for a plain offset.
  [[nodiscard]] Time error() const { return error_; }

 private:
  struct Knot {
    Time time;
    Time offset;
  };

  void add_knot(std::span<const Meeting> meetings);

  std::vector<Knot> knots_;
  Time error_ = 0;
};

}  // namespace assay::analysis::mpi
