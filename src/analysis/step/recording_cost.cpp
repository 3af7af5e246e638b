#include "analysis/step/recording_cost.hpp"

#include <numeric>

#include "run/parallel/runtimes.hpp"
#include "run/paths.hpp"
#include "run/writer.hpp"

namespace assay::analysis {
namespace {

// Costs are multiples of the usual launch call of the run, which stands for the machine's speed.
// bench/steps.py shows the estimate beside the true cost.
struct Costs {
  double call = 0;
  double frame = 0;  // of a call path
  double named_operator = 0;
  double shapes = 0;
};

constexpr Costs kOwnCosts = {0.48, 0.03, 0.125, 0.13};
constexpr Costs kOpenClCosts = {0.15, 0, 0, 0};
// NVIDIA's driver takes about three times as long over a launch that has an event.
constexpr Costs kNvidiaOpenClCosts = {0.7, 0, 0, 0};
constexpr Costs kKinetoCosts = {1.2, 0, 0.25, 0.1};

// CUPTI delays each node of a graph by about this much, whatever the host.
constexpr double kNodeNs = 1000;

// A program that only launches graphs has no such call.
constexpr double kUsualLaunchNs = 5500;

const Costs& costs_of(const run::Run& run) {
  if (run.fact("tool") == "kineto") return kKinetoCosts;
  if (run.fact(run::kOpenClKey) != run::kRecorded) return kOwnCosts;
  const bool is_nvidia =
      run.database().query("SELECT 1 FROM devices WHERE name GLOB 'NVIDIA*'").next();
  return is_nvidia ? kNvidiaOpenClCosts : kOpenClCosts;
}

// Returns the median length of the calls that launch, but at most twice the usual one: launches
// also take long when the queue is full, and when each loads its kernel.
double usual_launch_ns(const Activity& activity) {
  constexpr double kMost = 2 * kUsualLaunchNs;
  // Where one of the two middle calls is longer than this, their mean is over the most.
  constexpr auto kLongest = static_cast<std::uint64_t>(2 * kMost);
  std::vector<std::size_t> counts(kLongest + 1);  // by length
  for (const Activity::Call& call : activity.calls) {
    if (call.kind == CallKind::kLaunch && call.work_count > 0)
      ++counts[std::min(static_cast<std::uint64_t>(call.time.length()), kLongest)];
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const std::size_t all = counts.back();
  if (all == 0) return kUsualLaunchNs;
  const auto length_at = [&](std::size_t place) {
    return static_cast<double>(std::ranges::upper_bound(counts, place) - counts.begin());
  };
  return std::min((length_at((all - 1) / 2) + length_at(all / 2)) / 2, kMost);
}

}  // namespace

RecordingCost::RecordingCost(const run::Run& run, const Activity& activity, const Sites& sites)
    : activity_(activity), sites_(sites), serialises_(run::has_serialised_kernels(run)) {
  const Costs& costs = costs_of(run);
  const double unit = usual_launch_ns(activity);
  call_ns_ = unit * costs.call;
  frame_ns_ = unit * costs.frame;
  operator_ns_ = unit * (costs.named_operator + (run.fact(run::kShapesKey) ? costs.shapes : 0));
}

run::Time RecordingCost::of(const Activity::Call& call, run::Time since) const {
  if (serialises_) return INT64_MAX;
  if (call.kind == CallKind::kCommunication) return 0;
  const std::size_t operators =
      sites_.operators().all().empty()
          ? 0
          : sites_.operators().count_begun({activity_.pid, call.tid, since}, call.time.start);
  const std::uint32_t nodes = call.kind == CallKind::kGraphLaunch ? call.work_count : 0;
  return static_cast<run::Time>(call_ns_ +
                                frame_ns_ * static_cast<double>(sites_.depth_of(call.path)) +
                                kNodeNs * nodes + operator_ns_ * static_cast<double>(operators));
}

}  // namespace assay::analysis
