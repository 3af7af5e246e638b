#include "analysis/diff/compare.hpp"

#include <array>
#include <cmath>

#include "analysis/trace/gpu_time.hpp"
#include "analysis/trace/range_tree.hpp"
#include "analysis/trace/trace_quantities.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "record/trace.hpp"

namespace assay::analysis {
namespace {

constexpr double kConfidence = 0.99;

// "Faster" or "slower" needs a difference of half the margin: smaller ones come from where memory
// happens to lie, and repeat. "Same" needs the whole interval within the margin.
SpeedRatio judge_speed(const std::vector<double>& log_ratios, double confidence, double margin) {
  const base::Estimate logs = base::mean_with_interval(log_ratios, confidence);
  SpeedRatio result = {.ratio = {std::exp(logs.mean), std::exp(logs.low), std::exp(logs.high)}};
  const double limit = std::log1p(margin / 100);
  if (logs.low > -limit && logs.high < limit) {
    result.speed = Speed::kSame;
  } else if (logs.low > 0 && logs.mean > limit / 2) {
    result.speed = Speed::kSlower;
  } else if (logs.high < 0 && logs.mean < -limit / 2) {
    result.speed = Speed::kFaster;
  }
  return result;
}

std::vector<double> log_ratios(const std::vector<double>& old, const std::vector<double>& now) {
  std::vector<double> logs;
  for (std::size_t round = 0; round < old.size(); ++round)
    logs.push_back(std::log(now[round] / old[round]));
  return logs;
}

std::vector<std::string> with_shape(std::vector<std::string> command, const std::string& shape) {
  for (std::string& word : command) {
    for (std::size_t at = 0; !shape.empty() && (at = word.find("{}", at)) != std::string::npos;
         at += shape.size())
      word.replace(at, 2, shape);
  }
  return command;
}

// Start-up would swamp the wall time of a whole run, so it counts from the first GPU work to the
// last.
run::Time length_of_work(const run::Scope& scope) {
  run::Time longest = 0;
  for (const auto& [key, span] : work_spans(scope)) longest = std::max(longest, span.length());
  return longest;
}

using TimesByPath = std::map<std::string, std::vector<double>>;

void time_once(const std::vector<std::string>& command, const CompareOptions& options,
               TimesByPath& gpu, TimesByPath& wall) {
  const record::TraceResult result = record::trace(
      {.launch = {.command = command, .prints_to_stderr = true, .reads_nothing = true},
       .watches_migrations = false},
      {});
  if (const auto doubt = exit_doubt(*result.run, 0))
    base::fail("{}: {}", result.run->name(), *doubt);
  if (!result.run->used_cuda()) base::fail("{}: {}", result.run->name(), result.notes.back());
  const run::Scope scope(result.run, options.range,
                         run::threads_chosen(options.any_thread, options.own_thread));
  const TraceSubject subject(scope.together(), {});
  const auto total_of = [&](const char* quantity) {
    return totals_of(trace_quantity(quantity), subject).front();
  };
  std::map<std::string, std::array<run::Time, 2>> by_path = {
      {"", {total_of("gpu_ns"), scope.is_whole() ? length_of_work(scope) : total_of("wall_ns")}}};
  if (by_path[""].at(options.uses_wall_time ? 1 : 0) <= 0)
    base::fail("{}: there is no GPU work to time", result.run->name());
  for (const RangeNode& node : gather_ranges(scope).nodes) {
    if (node.path.empty()) continue;
    by_path[node.path][0] += node.gpu_ns;
    by_path[node.path][1] += node.wall_ns;
  }
  for (const auto& [path, times] : by_path) {
    if (times[0] > 0) gpu[path].push_back(static_cast<double>(times[0]));
    if (times[1] > 0) wall[path].push_back(static_cast<double>(times[1]));
  }
}

// The two commands take turns to go first, so that a drift favours neither.
void time_both(const CompareOptions& options, std::size_t round, Timings& gpu, Timings& wall) {
  for (const bool is_new : {round % 2 == 1, round % 2 == 0}) {
    const auto side = is_new ? &Timings::now : &Timings::old;
    time_once(with_shape(is_new ? options.new_command : options.old_command, gpu.shape), options,
              gpu.*side, wall.*side);
  }
}

bool could_be_slower(const SpeedRatio& row, double margin) {
  return row.speed == Speed::kSlower ||
         (row.speed == Speed::kCannotTell && row.ratio.mean >= 1 + margin / 100);
}

// Two gains disagree too if one is far larger, as when a graph removes only the waiting.
bool disagree(const SpeedRatio& one, const SpeedRatio& other, double margin) {
  constexpr double kFarApart = 1.25;
  if (could_be_slower(other, margin) && one.speed != Speed::kSlower) return true;
  if (one.speed != other.speed && one.speed != Speed::kCannotTell &&
      other.speed != Speed::kCannotTell)
    return true;
  return one.ratio.low > other.ratio.high * kFarApart ||
         other.ratio.low > one.ratio.high * kFarApart;
}

}  // namespace

std::string_view name_of(Speed speed) {
  constexpr std::array<std::string_view, 4> kNames = {"faster", "same", "slower", "cannot_tell"};
  return kNames.at(static_cast<std::size_t>(speed));
}

Verdict Comparison::verdict() const {
  if (overall.speed == Speed::kSlower || !slower_shapes.empty()) return Verdict::kFailed;
  const bool is_decided = overall.speed != Speed::kCannotTell && undecided_shapes.empty();
  return is_decided ? Verdict::kPassed : Verdict::kCannotTell;
}

Comparison judge_timings(const std::vector<Timings>& shapes, double margin_percent) {
  const std::size_t rounds = shapes.front().old.at("").size();
  std::size_t tests = 0;
  for (const Timings& shape : shapes) tests += shape.old.size();
  Comparison result;
  std::vector<double> overall(rounds);
  for (const Timings& shape : shapes) {
    for (const auto& [range, old] : shape.old) {
      const auto now = shape.now.find(range);
      if (now == shape.now.end() || old.size() != rounds || now->second.size() != rounds) continue;
      const std::vector<double> logs = log_ratios(old, now->second);
      // Many ranges are many chances of a false alarm, so their intervals are widened together.
      // A shape's whole decides the exit status, and is widened only for the number of shapes.
      const std::size_t chances = range.empty() ? shapes.size() : tests;
      SpeedRatio& row = result.rows.emplace_back(
          judge_speed(logs, 1 - (1 - kConfidence) / static_cast<double>(chances), margin_percent));
      row = {shape.shape, range,    base::median(old), base::median(now->second),
             row.ratio,   row.speed};
      for (std::size_t round = 0; round < rounds && range.empty(); ++round)
        overall[round] += logs[round] / static_cast<double>(shapes.size());
    }
  }
  if (result.rows.size() < tests)
    result.notes.emplace_back("ranges that not every run has count only in the whole");
  result.overall = judge_speed(overall, kConfidence, margin_percent);
  for (const SpeedRatio& row : result.rows) {
    if (!row.range.empty() || shapes.size() == 1) continue;
    if (row.speed == Speed::kSlower) {
      result.slower_shapes.push_back(row.shape);
      result.notes.push_back(fmt::format("the shape {} is slower", row.shape));
    } else if (row.speed == Speed::kCannotTell && row.ratio.high >= 1 + margin_percent / 100) {
      result.undecided_shapes.push_back(row.shape);
      result.notes.push_back(
          fmt::format("the shape {} could be slower; more --rounds would tell", row.shape));
    }
  }
  return result;
}

const SpeedRatio* Comparison::beside(const SpeedRatio& row) const {
  const auto found = std::ranges::find_if(other_rows, [&](const SpeedRatio& other) {
    return other.shape == row.shape && other.range == row.range;
  });
  return found == other_rows.end() ? nullptr : &*found;
}

Comparison judge_both_times(const std::vector<Timings>& gpu, const std::vector<Timings>& wall,
                            bool judges_wall_time, double margin_percent) {
  Comparison result = judge_timings(judges_wall_time ? wall : gpu, margin_percent);
  result.is_of_wall_time = judges_wall_time;
  const std::vector<Timings>& others = judges_wall_time ? gpu : wall;
  const std::size_t rounds = (judges_wall_time ? wall : gpu).front().old.at("").size();
  const auto is_whole = [&](const TimesByPath& times) {
    return times.contains("") && times.at("").size() == rounds;
  };
  if (!std::ranges::all_of(others, is_whole, &Timings::old) ||
      !std::ranges::all_of(others, is_whole, &Timings::now))
    return result;
  Comparison other = judge_timings(others, margin_percent);
  result.other_rows = std::move(other.rows);
  result.other_overall = other.overall;
  result.times_disagree = disagree(result.overall, other.overall, margin_percent);
  const std::string_view name = judges_wall_time ? "GPU time" : "wall time";
  for (const SpeedRatio& row : result.rows) {
    const SpeedRatio* beside = result.beside(row);
    if (beside == nullptr || !row.range.empty() || row.speed == Speed::kSlower ||
        !could_be_slower(*beside, margin_percent))
      continue;
    result.times_disagree = true;
    result.notes.push_back(fmt::format(
        "the {}{} {} worse, by {:.1f}%, but does not decide the exit status{}", name,
        row.shape.empty() ? "" : " of the shape " + row.shape,
        beside->speed == Speed::kSlower ? "is" : "could be", 100 * (beside->ratio.mean - 1),
        judges_wall_time ? "" : "; with --range and --wall it does"));
  }
  return result;
}

Comparison compare_commands(const CompareOptions& options, const base::Progress& progress) {
  for (const auto* command : {&options.old_command, &options.new_command}) {
    if (!options.shapes.empty() && with_shape(*command, "x") == *command)
      base::fail("put {{}} in both commands where the shape goes");
  }
  if (options.rounds < 3 || !(options.margin > 0))
    base::fail("a comparison needs 3 rounds or more, and a margin above 0");
  if (options.uses_wall_time && options.range.empty()) base::fail("wall time needs --range");
  std::vector<Timings> gpu;
  for (const std::string& shape :
       options.shapes.empty() ? std::vector<std::string>(1) : options.shapes)
    gpu.push_back({shape});
  std::vector<Timings> wall = gpu;
  const std::size_t all_rounds = options.warm_ups + options.rounds;
  for (std::size_t round = 0; round < all_rounds; ++round) {
    if (progress) progress("Comparing", round, all_rounds);
    for (std::size_t shape = 0; shape < gpu.size(); ++shape) {
      Timings dropped = {gpu[shape].shape};
      const bool is_kept = round >= options.warm_ups;
      time_both(options, round, is_kept ? gpu[shape] : dropped, is_kept ? wall[shape] : dropped);
    }
  }
  return judge_both_times(gpu, wall, options.uses_wall_time, options.margin);
}

}  // namespace assay::analysis
