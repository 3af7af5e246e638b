#include "analysis/diff/compare.hpp"

#include <array>
#include <cmath>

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

void time_once(const std::vector<std::string>& command, const CompareOptions& options,
               std::map<std::string, std::vector<double>>& times) {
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
  const std::int64_t total =
      totals_of(trace_quantity(options.uses_wall_time ? "wall_ns" : "gpu_ns"), subject).front();
  if (total <= 0) base::fail("{}: there is no GPU work to time", result.run->name());
  std::map<std::string, run::Time> by_path = {{"", total}};
  for (const RangeNode& node : gather_ranges(scope).nodes) {
    if (!node.path.empty())
      by_path[node.path] += options.uses_wall_time ? node.wall_ns : node.gpu_ns;
  }
  for (const auto& [path, time] : by_path) {
    if (time > 0) times[path].push_back(static_cast<double>(time));
  }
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

Comparison compare_commands(const CompareOptions& options, const base::Progress& progress) {
  for (const auto* command : {&options.old_command, &options.new_command}) {
    if (!options.shapes.empty() && with_shape(*command, "x") == *command)
      base::fail("put {{}} in both commands where the shape goes");
  }
  if (options.rounds < 3 || !(options.margin > 0))
    base::fail("a comparison needs 3 rounds or more, and a margin above 0");
  if (options.uses_wall_time && options.range.empty()) base::fail("wall time needs --range");
  std::vector<Timings> shapes;
  for (const std::string& shape :
       options.shapes.empty() ? std::vector<std::string>(1) : options.shapes)
    shapes.push_back({shape});
  const std::size_t all_rounds = options.warm_ups + options.rounds;
  for (std::size_t round = 0; round < all_rounds; ++round) {
    if (progress) progress("Comparing", round, all_rounds);
    for (Timings& kept : shapes) {
      Timings dropped;
      Timings& into = round < options.warm_ups ? dropped : kept;
      // The two commands take turns to go first, so that a drift favours neither.
      for (const bool is_new : {round % 2 == 1, round % 2 == 0})
        time_once(with_shape(is_new ? options.new_command : options.old_command, kept.shape),
                  options, is_new ? into.now : into.old);
    }
  }
  return judge_timings(shapes, options.margin);
}

}  // namespace assay::analysis
