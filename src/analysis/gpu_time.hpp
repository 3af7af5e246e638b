// When each GPU was busy, and so when it was idle.
#pragma once

#include <map>
#include <vector>

#include "run/scope.hpp"

namespace assay::analysis {

struct Interval {
  run::Time start = 0;
  run::Time end = 0;

  [[nodiscard]] run::Time length() const { return end - start; }
};

// Sorted, with those that touch joined.
std::vector<Interval> united(std::vector<Interval> intervals);

class BusyTime {
 public:
  // Of all the work in the run, whoever started it.
  explicit BusyTime(const run::Run& run);

  // The parts of `span` in which nothing ran on this GPU.
  [[nodiscard]] std::vector<Interval> gaps(std::int64_t gpu, Interval span) const;

 private:
  std::map<std::int64_t, std::vector<Interval>> busy_;
};

// For each instance and GPU: from the start of the instance's first work to the end of its last.
std::map<std::pair<std::size_t, std::int64_t>, Interval> work_spans(const run::Scope& scope);

}  // namespace assay::analysis
