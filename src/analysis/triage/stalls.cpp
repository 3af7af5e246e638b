#include "analysis/triage/stalls.hpp"

#include "analysis/samples/sample_gaps.hpp"
#include "analysis/samples/sample_sharing.hpp"

namespace assay::analysis {
namespace {

struct StallTally {
  double total = 0;
  std::map<std::string, double> by_reason;
  std::map<SampledKernels::Place, double> blamed;
};

HotSpot spot_of(SampledKernels::Place place, double share) {
  const code::Instruction& instruction = place.code->code().instructions[place.index];
  HotSpot spot = {
      .offset = instruction.offset, .share = share, .instruction = std::string(instruction.text)};
  if (const structure::Place source = place.code->scopes_at(place.index).place;
      !source.file.empty())
    spot.source = {source.file, static_cast<int>(source.line)};
  return spot;
}

void fill_in(const StallTally& tally, TriagedLaunch& launch) {
  for (const auto& [reason, count] : tally.by_reason)
    launch.stalls.emplace_back(reason, count / tally.total);
  std::ranges::stable_sort(launch.stalls, std::greater(), &std::pair<std::string, double>::second);
  if (launch.are_stalls_partial) return;
  for (const auto& [place, count] : tally.blamed) {
    if (count >= kLeastBlame * tally.total)
      launch.awaited.push_back(spot_of(place, count / tally.total));
  }
  std::ranges::stable_sort(launch.awaited, std::greater(), &HotSpot::share);
  launch.awaited.resize(std::min(launch.awaited.size(), kSpotsShown));
}

void count_in(StallTally& tally, SampledKernels& code, const run::GpuSample& sample, double count) {
  const std::string& reason = code.samples().reasons[sample.reason];
  tally.total += count;
  tally.by_reason[reason] += count;
  const SampledKernels::Place place = code.place_of(sample);
  if (place.code == nullptr || !sass::is_dependency_stall(reason)) return;
  const std::vector<code::Index>& awaited = code.awaited_at(place, reason);
  for (const code::Index index : awaited)
    tally.blamed[{place.code, index}] += count / static_cast<double>(awaited.size());
}

// Each shape of a kernel gets the samples of all the launches that could have made them.
void add_continuous_stalls(const run::Run& run, SampledKernels& code,
                           std::vector<TriagedLaunch>& launches) {
  constexpr double kFewestSamples = 100;  // with fewer, a share can be off by over 10 points
  std::map<LaunchGroup, std::size_t> places;
  std::map<LaunchGroup, double> times_in_scope;
  for (std::size_t at = 0; at < launches.size(); ++at) {
    const LaunchGroup group = {launches[at].launch.kernel, launches[at].launch.shape_id};
    places[group] = at;
    times_in_scope[group] = static_cast<double>(launches[at].total_ns + launches[at].count);
  }
  // For each function, these are its launches in `launches`, with their shares of its time.
  std::vector<std::vector<std::pair<std::size_t, double>>> owners;
  for (const TimeByGroup& groups : launches_by_function(run, code)) {
    double all_time = 0;
    for (const auto& [group, time] : groups) all_time += time;
    auto& shares = owners.emplace_back();
    for (const auto& [group, time] : groups) {
      if (places.contains(group))
        shares.emplace_back(places[group], times_in_scope[group] / all_time);
    }
  }
  std::map<std::size_t, StallTally> tallies;
  std::map<std::size_t, double> seen;
  code.samples().for_each([&](const run::GpuSample& sample) {
    const auto count = static_cast<double>(sample.count);
    for (const auto& [launch, share] : owners[sample.function]) {
      count_in(tallies[launch], code, sample, share * count);
      seen[launch] += count;
    }
  });
  for (const auto& [launch, tally] : tallies) {
    if (tally.total < kFewestSamples) continue;
    fill_in(tally, launches[launch]);
    launches[launch].are_stalls_pooled = tally.total < 0.95 * seen[launch];
  }
}

}  // namespace

void add_stalls(const run::Run& run,
                const std::multimap<std::int64_t, std::size_t>& launches_by_call,
                std::vector<TriagedLaunch>& launches) {
  SampledKernels code(run);
  const std::vector<SampleGap> gaps = sample_gaps_of(run, code.samples());
  for (TriagedLaunch& entry : launches)
    entry.are_stalls_partial = gaps[entry.launch.kernel] == SampleGap::kSeparateCode;
  if (run::has_continuous_samples(run)) {
    add_continuous_stalls(run, code, launches);
    return;
  }
  std::map<std::size_t, StallTally> tallies;
  code.samples().for_each([&](const run::GpuSample& sample) {
    auto [owner, last] = launches_by_call.equal_range(sample.call_id);
    // If a graph launched several kernels, only the name tells which was sampled.
    if (owner != last && std::next(owner) != last) {
      owner = std::find_if(owner, last, [&](const auto& entry) {
        return run.kernels()[launches[entry.second].launch.kernel].mangled ==
               code.function_of(sample);
      });
    }
    if (owner != last)
      count_in(tallies[owner->second], code, sample, static_cast<double>(sample.count));
  });
  for (const auto& [launch, tally] : tallies) fill_in(tally, launches[launch]);
}

}  // namespace assay::analysis
