// Each launch of a kernel that runs once a step marks a step's start. So every kernel is tried as
// that mark, and the one that cuts the longest stretch into even pieces wins.
#include "analysis/step/repetition.hpp"

#include <cmath>

#include "base/page_faults.hpp"
#include "base/statistics.hpp"

namespace assay::analysis {
namespace {

constexpr std::size_t kFewestSteps = 2;

struct LaunchOrder {
  std::vector<const Activity::Work*> in_order;  // of their calls, which streams do not disturb
  std::vector<std::uint32_t> novelties;         // how many kinds of kernel ran before each launch
  std::vector<run::Time> times;                 // how long the launches before each one took
};

// An autotuner's candidates share a name, and differ in their blocks and resources.
LaunchOrder launches_of(const run::Run& run, const Activity& activity) {
  LaunchOrder launches;
  base::reserve_in_huge_pages(launches.in_order, activity.work.size());
  base::reserve_in_huge_pages(launches.novelties, activity.work.size() + 1);
  base::reserve_in_huge_pages(launches.times, activity.work.size() + 1);
  for (const Activity::Work& work : activity.work) {
    if (work.is_launch()) launches.in_order.push_back(&work);
  }
  if (!std::ranges::is_sorted(launches.in_order, {}, &Activity::Work::call))
    std::ranges::stable_sort(launches.in_order, {}, &Activity::Work::call);
  std::set<std::pair<std::uint32_t, std::int64_t>> seen;
  std::set<std::pair<std::uint32_t, run::Shape>> kinds;
  launches.novelties.push_back(0);
  launches.times.push_back(0);
  for (const Activity::Work* work : launches.in_order) {
    if (seen.insert({work->kernel, work->bytes_or_shape}).second) {
      run::Shape shape = run.shape(work->bytes_or_shape);
      kinds.emplace(work->kernel, run::Shape{.registers = shape.registers,
                                             .static_shared_bytes = shape.static_shared_bytes});
    }
    launches.novelties.push_back(static_cast<std::uint32_t>(kinds.size()));
    launches.times.push_back(launches.times.back() + std::max<run::Time>(work->time.length(), 1));
  }
  return launches;
}

struct Candidate {
  std::vector<std::size_t> marks;  // places in LaunchOrder::in_order
  double score = 0;                // roughly the GPU time that it explains
  run::Time pause = 0;             // the usual idle time before a mark

  [[nodiscard]] std::size_t launch_count() const { return marks.back() - marks.front(); }
};

run::Time start_of(const LaunchOrder& launches, std::size_t place) {
  return launches.in_order[place]->time.start;
}

// Keeps the marks from the longest stretch without a new kind of kernel to the last even piece.
Candidate judge(const LaunchOrder& launches, const std::vector<std::size_t>& marks) {
  std::size_t first = 0;
  std::size_t longest = 0;
  for (std::size_t from = 0, at = 1; at < marks.size(); ++at) {
    if (launches.novelties[marks[at]] != launches.novelties[marks[at - 1]]) from = at;
    if (at - from >= longest) std::tie(first, longest) = std::pair(from, at - from);
  }
  if (longest < kFewestSteps) return {};
  const auto size_of = [&](std::size_t at) {
    return static_cast<double>(marks[at + 1] - marks[at]);
  };
  std::vector<double> sizes;
  std::vector<double> pauses;
  for (std::size_t at = first; at < first + longest; ++at) {
    const run::Time next = start_of(launches, marks[at + 1]);
    sizes.push_back(size_of(at));
    pauses.push_back(static_cast<double>(next - launches.in_order[marks[at + 1] - 1]->time.end));
  }
  const double usual = base::median(std::move(sizes));
  const auto is_even = [&](std::size_t at) { return std::abs(size_of(at) - usual) <= usual / 10; };
  std::size_t end = marks.size() - 1;
  while (end > first && !is_even(end - 1)) --end;
  while (first < end && !is_even(first)) ++first;
  if (end - first < kFewestSteps) return {};
  // The layers of one graph are no steps, and nor is a loop that most of the work comes after.
  const run::Time within = launches.times[marks[end]] - launches.times[marks[first]];
  const std::size_t last_step_end =
      std::min(marks[end] + static_cast<std::size_t>(usual), launches.in_order.size());
  const std::uint32_t first_call = launches.in_order[marks[first]]->call;
  if ((first_call != Activity::kNoCall &&
       first_call == launches.in_order[marks[first + 1]]->call) ||
      launches.times.back() - launches.times[last_step_end] > 2 * within)
    return {};
  double even_launches = 0;
  for (std::size_t at = first; at < end; ++at) even_launches += is_even(at) ? size_of(at) : 0;
  // A kernel that runs once a layer cuts evenly too, but for the rest of the step.
  const double evenness = even_launches / static_cast<double>(marks[end] - marks[first]);
  return {{marks.begin() + static_cast<std::ptrdiff_t>(first),
           marks.begin() + static_cast<std::ptrdiff_t>(end) + 1},
          static_cast<double>(within) * std::pow(evenness, 16),
          static_cast<run::Time>(base::median(std::move(pauses)))};
}

}  // namespace

std::size_t slow_first_steps(const std::vector<Interval>& steps) {
  constexpr double kSlow = 1.25;
  if (steps.size() < 2) return 0;
  std::vector<double> lengths;
  for (const Interval& step : std::span(steps).subspan(steps.size() / 2))
    lengths.push_back(static_cast<double>(step.length()));
  const double usual = base::median(lengths);
  std::size_t slow = 0;
  while (slow < steps.size() / 2 && static_cast<double>(steps[slow].length()) > kSlow * usual)
    ++slow;
  return slow;
}

Repetition find_repetition(const run::Run& run, const Activity& activity) {
  const LaunchOrder launches = launches_of(run, activity);
  std::map<std::uint32_t, std::vector<std::size_t>> marks;
  for (std::size_t at = 0; at < launches.in_order.size(); ++at)
    marks[launches.in_order[at]->kernel].push_back(at);
  std::vector<Candidate> candidates;
  for (const auto& [kernel, places] : marks) {
    if (Candidate found = judge(launches, places); found.score > 0)
      candidates.push_back(std::move(found));
  }
  if (candidates.empty()) return {};

  // Tuning comes before the work that it is for, so a later phase wins unless it is far shorter.
  const Candidate* best = &*std::ranges::max_element(candidates, {}, &Candidate::score);
  const double top_score = best->score;
  const Candidate* later = nullptr;
  for (const Candidate& other : candidates) {
    const bool is_long =
        other.score >= top_score / 4 || other.launch_count() >= best->launch_count() / 4;
    if (other.marks.front() > best->marks.back() && is_long &&
        (later == nullptr || other.score > later->score))
      later = &other;
  }
  if (later != nullptr) best = later;
  // Of the marks that cut the same steps, take the one after the longest pause.
  const Candidate& winner = *best;
  for (const Candidate& other : candidates) {
    const bool is_alike = other.marks.size() >= winner.marks.size() - 1 &&
                          other.marks.size() <= winner.marks.size() + 1 &&
                          other.marks.front() < winner.marks.back() &&
                          winner.marks.front() < other.marks.back() &&
                          other.score > winner.score / 2;
    if (is_alike && other.pause > best->pause) best = &other;
  }

  Repetition found = {.first_kernel = launches.in_order[best->marks.front()]->kernel};
  run::Time start = start_of(launches, best->marks.front());
  for (const std::size_t mark : best->marks) {
    if (const run::Time end = start_of(launches, mark); end > start)
      found.steps.push_back({std::exchange(start, end), end});
  }
  found.steps.erase(found.steps.begin(), found.steps.begin() + static_cast<std::ptrdiff_t>(
                                                                   slow_first_steps(found.steps)));
  // Two even pieces are easily an accident, unless they are much of the run.
  const bool is_minor =
      found.steps.size() <= kFewestSteps && 4 * best->launch_count() < launches.in_order.size();
  return found.steps.size() < kFewestSteps || is_minor ? Repetition() : found;
}

}  // namespace assay::analysis
