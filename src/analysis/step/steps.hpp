// Chooses the stretches of a trace that a verdict is about.
#pragma once

#include "analysis/step/activity.hpp"

namespace assay::analysis {

enum class StepSource : std::uint8_t {
  kGivenRange,
  kFoundRange,  // a range that wraps the repeating work
  kLaunches,    // the repeating work has no such range
  kWholeRun,    // nothing repeats
};

std::string_view name_of(StepSource source);

struct Step {
  Interval time;
  run::Pid pid = 0;
  run::RangeNumber range = run::kNoRange;
};

struct Steps {
  StepSource source = StepSource::kWholeRun;
  std::string name;  // the path of the range, or the kernel that starts each step
  std::vector<Step> all;

  // Returns the step of median length. There must be a step.
  [[nodiscard]] const Step& typical() const;

  // Returns the time that a process's steps cover, in order.
  [[nodiscard]] std::vector<Interval> time_of(run::Pid pid) const;
};

// Stretches of time that are in order and apart. It is fastest to ask about times in order.
class Windows {
 public:
  explicit Windows(std::vector<Interval> all) : all_(std::move(all)) {}

  bool hold(run::Time time);

 private:
  std::vector<Interval> all_;
  std::size_t later_ = 0;  // the first window that starts after the last time asked about
};

// Takes the scope's ranges. For the whole run, it finds each process's repeating step.
Steps choose_steps(const run::Scope& scope, const std::map<run::Pid, Activity>& activities);

// Gives the same number to ranges whose paths differ only in a counter, as in ProfilerStep#12.
class RangePaths {
 public:
  explicit RangePaths(const run::RangeList& ranges);

  // The number 0 stands for no range.
  [[nodiscard]] std::size_t number_of(run::RangeNumber range) const {
    return range == run::kNoRange ? 0 : numbers_[range];
  }

  // Returns a path that selects these ranges, with a star for each counter.
  [[nodiscard]] const std::string& text(std::size_t number) const { return texts_[number]; }

 private:
  std::vector<std::size_t> numbers_;
  std::vector<std::string> texts_;
};

}  // namespace assay::analysis
