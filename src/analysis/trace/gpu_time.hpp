// Finds when each GPU was busy, and so when it was idle.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "run/scope.hpp"

namespace assay::analysis {

struct Interval {
  run::Time start = 0;
  run::Time end = 0;

  [[nodiscard]] run::Time length() const { return end - start; }
};

// A profile may lack a launch's duration. That launch then ends where it starts.
inline bool is_timed(const run::Run& run, const run::Work& launch) {
  return launch.end > launch.start || !run.is_profile();
}

// The launches of a scope that have no duration. No sum of times that includes one is known.
struct UntimedLaunches {
  explicit UntimedLaunches(const run::Scope& scope);

  std::int64_t count = 0;
  std::set<std::string> range_paths;  // of all the ranges around them

  // Adds a line that tells of these launches, if there are any.
  void add_warning(std::vector<std::string>& warnings) const;
};

// These return about how many calls and pieces of GPU work a run has, for reserving room. They
// return less, or 0, if its file does not say so reliably.
std::size_t known_call_count(const run::Run& run);
std::size_t known_work_count(const run::Run& run);

// Returns the intervals sorted, with any that touch or overlap joined into one.
std::vector<Interval> united(std::vector<Interval> intervals);

class BusyTime {
 public:
  // Gathers the busy times of all the work in the run, whoever started it.
  explicit BusyTime(const run::Run& run);

  // Returns the parts of `span` in which nothing ran on this GPU.
  [[nodiscard]] std::vector<Interval> gaps(std::int64_t gpu, Interval span) const;

 private:
  std::map<std::int64_t, std::vector<Interval>> busy_;
};

// Returns, by instance and GPU, the time from the start of the first work to the end of the last.
std::map<std::pair<std::size_t, std::int64_t>, Interval> work_spans(const run::Scope& scope);

}  // namespace assay::analysis
