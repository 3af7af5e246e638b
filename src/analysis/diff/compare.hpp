// Times two commands, and tells whether the GPU work of one is faster than that of the other.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/finding.hpp"
#include "base/parallel.hpp"
#include "base/statistics.hpp"

namespace assay::analysis {

enum class Speed : std::uint8_t { kFaster, kSame, kSlower, kCannotTell };

std::string_view name_of(Speed speed);

struct CompareOptions {
  std::vector<std::string> old_command;
  std::vector<std::string> new_command;
  std::vector<std::string> shapes;  // each takes the place of {} in both commands
  std::string range;
  bool any_thread = false;
  bool own_thread = false;
  bool uses_wall_time = false;
  std::size_t rounds = 10;
  std::size_t warm_ups = 1;
  double margin = 2;  // percent
};

struct SpeedRatio {
  std::string shape;
  std::string range;  // empty for all of the shape's work
  double old_ns = 0;
  double new_ns = 0;
  base::Estimate ratio;  // new over old
  Speed speed = Speed::kCannotTell;
};

struct Comparison {
  bool is_of_wall_time = false;  // which of the two times `rows` and the verdict are about
  std::vector<SpeedRatio> rows;
  SpeedRatio overall;  // the geometric mean of the shapes
  std::vector<std::string> notes;

  // With several shapes, these lists name the shapes that are slower, and the shapes that could be
  // slower by more than the margin.
  std::vector<std::string> slower_shapes;
  std::vector<std::string> undecided_shapes;

  // The same for the other time, if that is known: wall time beside GPU time, or the reverse.
  std::vector<SpeedRatio> other_rows;
  std::optional<SpeedRatio> other_overall;
  bool times_disagree = false;

  // Returns the other time's row for the same shape and range, or null.
  [[nodiscard]] const SpeedRatio* beside(const SpeedRatio& row) const;

  // Passes only if no shape is slower or undecided: a gain at one must not hide a loss at another.
  [[nodiscard]] Verdict verdict() const;
};

// The times of each round for one shape, by range path. The path "" stands for all the work.
struct Timings {
  std::string shape;
  std::map<std::string, std::vector<double>> old;
  std::map<std::string, std::vector<double>> now;
};

Comparison judge_timings(const std::vector<Timings>& shapes, double margin_percent);

// Judges one of the two times, sets the other beside it, and notes where they disagree.
Comparison judge_both_times(const std::vector<Timings>& gpu, const std::vector<Timings>& wall,
                            bool judges_wall_time, double margin_percent);

// Traces the commands in turn. Raises if one fails or loses records.
Comparison compare_commands(const CompareOptions& options, const base::Progress& progress);

}  // namespace assay::analysis
