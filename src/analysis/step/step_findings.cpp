#include "analysis/step/step_findings.hpp"

#include "analysis/communication/communication.hpp"
#include "analysis/step/kernel_kinds.hpp"

namespace assay::analysis {
namespace {

// A line that holds less of a finding's time than this is named by its caller.
constexpr double kLeastShareOfLine = 0.25;

run::Time length_within(const std::vector<Interval>& intervals, Interval window) {
  run::Time length = 0;
  for (const Interval& time : united(intervals))
    length +=
        std::max<run::Time>(0, std::min(time.end, window.end) - std::max(time.start, window.start));
  return length;
}

// Whether the GPU, and not the host, decided when this work started. Making earlier work faster
// shortens the step only then.
bool was_queued(const Activity& activity, const Activity::Work& work,
                const Activity::Work& before) {
  return work.call != Activity::kNoCall && activity.calls[work.call].time.start < before.time.start;
}

}  // namespace

FindingGatherer::FindingGatherer(const run::Run& run, const Sites& sites, RangeAt range_at)
    : run_(run), sites_(sites), range_at_(std::move(range_at)) {
  for (const auto& [name, mangled] : run.kernels()) {
    traits_.push_back({is_vendor_kernel(name), is_streaming_kernel(name),
                       is_plain_fp32_product(name), is_communication(name)});
  }
}

FindingGatherer::Tally& FindingGatherer::tally_of(std::string_view id, const std::string& key) {
  Tally& tally = tallies_[{id, key}];
  tally.finding.id = id;
  return tally;
}

run::PathId FindingGatherer::path_of(const Activity& activity, const Activity::Call& call) const {
  return sites_.path_of_call(activity.moment_of(call), call.time.end, call.path);
}

// Calls are one finding if they have the same line. Without lines, their range and name decide.
FindingGatherer::Tally& FindingGatherer::tally_of_call(const Activity& activity,
                                                       const Activity::Call& call,
                                                       IdleCause cause) {
  const run::Moment moment = activity.moment_of(call);
  const Site site = sites_.innermost_line(path_of(activity, call));
  const std::string& name = run_.call_names()[call.name];
  const bool is_by_line = cause == IdleCause::kSynchronisation && !site.place.file.empty();
  std::string key =
      fmt::format("{}\n{}", range_at_(moment), cause == IdleCause::kAllocation ? "" : name);
  if (is_by_line) key = fmt::format("{}:{}", site.place.file, site.place.line);
  Tally& tally = tally_of(name_of(cause), key);
  const run::Operators& operators = sites_.operators();
  run::OperatorNumber outermost = operators.innermost(moment);
  const auto is_aten = [&](run::OperatorNumber number) {
    return number != run::kNoOperator && operators.kind_of(number).name.starts_with("aten::");
  };
  while (is_aten(outermost) && is_aten(operators.all()[outermost].parent))
    outermost = operators.all()[outermost].parent;
  if (tally.finding.detail.empty() || call.kind == CallKind::kWait)
    tally.finding.detail =
        is_aten(outermost) && is_by_line ? operators.kind_of(outermost).name : name;
  return tally;
}

void FindingGatherer::add_steps(const Activity& activity, const std::vector<Interval>& windows) {
  last_wait_ = nullptr;
  for (const Interval window : windows) {
    add_blocking_calls(activity, window);
    add_chains(activity, activity.work_in(window));
    add_exposed_communication(activity, window);
  }
}

void FindingGatherer::add_blocking_calls(const Activity& activity, Interval window) {
  for (const Activity::Call& call : activity.calls_in(window)) {
    if (!call.blocks()) continue;
    StepFinding& finding = tally_of_call(activity, call, cause_of_block(call)).finding;
    ++finding.count;
    if (call.kind != CallKind::kPageableCopy) finding.spent_ns += call.time.length();
  }
  StepFinding& launching = tally_of(name_of(IdleCause::kLaunchBound)).finding;
  for (const Activity::Work& work : activity.work_in(window)) {
    if (work.call == Activity::kNoCall) continue;
    const Activity::Call& call = activity.calls[work.call];
    if (work.is_launch()) {
      launching.is_in_graphs =
          (launching.count++ == 0 || launching.is_in_graphs) && call.kind == CallKind::kGraphLaunch;
      launching.spent_ns += work.time.length();
    } else if (call.kind == CallKind::kPageableCopy) {
      Tally& tally = tally_of_call(activity, call, IdleCause::kPageableCopy);
      tally.finding.bytes += work.bytes_or_shape;
      add_work(tally, activity, work, work.time.length());
    }
  }
}

void FindingGatherer::add_work(Tally& tally, const Activity& activity, const Activity::Work& work,
                               run::Time stake) {
  tally.finding.ns += stake;
  tally.finding.spent_ns += work.time.length();
  if (work.call == Activity::kNoCall) return;
  const Activity::Call& call = activity.calls[work.call];
  tally.where.ranges[range_at_(activity.moment_of(call))] += work.time.length();
  // A sighting during a short launch is rare, and the few that there are would mislead.
  if (call.kind != CallKind::kGraphLaunch &&
      (call.blocks() || call.path != 0 || !sites_.operators().all().empty()))
    tally.where.seen[path_of(activity, call)] += work.time.length();
}

// A fused kernel takes about as long as the longest of the chain that it replaces.
void FindingGatherer::add_chains(const Activity& activity, std::span<const Activity::Work> work) {
  constexpr run::Time kTiny = 5'000;
  constexpr std::size_t kShortestChain = 3;
  std::map<std::uint32_t, std::vector<const Activity::Work*>> chains;  // by stream
  const auto close = [&](std::vector<const Activity::Work*>& chain) {
    const auto length_of = [](const Activity::Work* one) { return one->time.length(); };
    const Activity::Work* longest =
        chain.empty() ? nullptr : std::ranges::max(chain, {}, length_of);
    for (std::size_t at = 0; at < chain.size() && chain.size() >= kShortestChain; ++at) {
      const Activity::Work& one = *chain[at];
      const bool is_queued = at == 0 ? was_queued(activity, *chain[1], one)
                                     : was_queued(activity, one, *chain[at - 1]);
      if (!is_queued) continue;
      Tally& tally = tally_of(kUnfused);
      add_work(tally, activity, one, &one == longest ? 0 : length_of(&one));
      ++tally.finding.count;
    }
    chain.clear();
  };
  for (const Activity::Work& one : work) {
    if (!one.is_launch()) continue;
    const KernelTraits& traits = traits_[one.kernel];
    if (traits.is_plain_fp32_product && one.time.length() > kTiny) {
      // Tensor cores make such products at least three times as fast.
      Tally& tally = tally_of(kTensorCoresUnused);
      add_work(tally, activity, one, one.time.length() * 2 / 3);
      ++tally.finding.count;
    }
    if (traits.is_streaming || (one.time.length() < kTiny && !traits.is_vendors)) {
      chains[one.stream].push_back(&one);
    } else {
      close(chains[one.stream]);
    }
  }
  for (auto& [stream, chain] : chains) close(chain);
}

void FindingGatherer::add_exposed_communication(const Activity& activity, Interval window) {
  std::vector<Interval> all;
  std::vector<Interval> computing;
  StepFinding& finding = tally_of(name_of(IdleCause::kCommunication)).finding;
  for (const Activity::Work& work : activity.work_in(window)) {
    if (!work.is_launch()) continue;
    all.push_back(work.time);
    if (!traits_[work.kernel].communicates) {
      computing.push_back(work.time);
      continue;
    }
    ++finding.count;
    finding.spent_ns += work.time.length();
  }
  if (all.size() > computing.size())
    finding.ns += length_within(all, window) - length_within(computing, window);
}

void FindingGatherer::locate(const Activity& activity, const IdlePiece& piece,
                             Whereabouts& where) const {
  const run::Time length = piece.time.length();
  if (!sites_.has_any() || piece.cause == IdleCause::kRecording ||
      piece.cause == IdleCause::kBetweenKernels)
    return;
  const bool is_hosts_own = piece.cause == IdleCause::kHostWork ||
                            piece.cause == IdleCause::kLaunchBound ||
                            piece.cause == IdleCause::kCommunication;
  if (is_hosts_own) {
    // Samples are evenly spaced, so each counts the same, however long its piece is.
    for (const run::PathId path : sites_.seen_during(activity.pid, piece.tid, piece.time))
      ++where.seen[path];
  }
  if (piece.call == nullptr) return;
  if (const run::PathId path = path_of(activity, *piece.call))
    (is_hosts_own ? where.next : where.seen)[path] += length;
}

void FindingGatherer::add_idle(const Activity& activity, const IdlePiece& piece,
                               std::string_view range) {
  if (piece.cause == IdleCause::kRecording || piece.cause == IdleCause::kBetweenKernels) return;
  const run::Time length = piece.time.length();
  const bool is_of_call =
      piece.cause >= IdleCause::kSynchronisation && piece.cause <= IdleCause::kSlowCall;
  Tally& tally = is_of_call
                     ? tally_of_call(activity, *piece.call, piece.cause)
                     : tally_of(name_of(piece.cause),
                                std::string(piece.cause == IdleCause::kHostWork ? range : ""));
  tally.finding.ns += length;
  tally.where.ranges[is_of_call ? range_at_(activity.moment_of(*piece.call)) : range] += length;
  locate(activity, piece, tally.where);

  // Without a wait the host would be ahead by as long as it waited, and its launches would be
  // early.
  if (piece.cause == IdleCause::kSynchronisation &&
      std::exchange(last_wait_, piece.call) != piece.call) {
    last_wait_tally_ = &tally;
    lost_lead_ = std::max<run::Time>(0, piece.time.start - piece.call->time.start);
  } else if (last_wait_ != nullptr && piece.cause <= IdleCause::kLaunchBound) {
    const run::Time hidden = std::min(lost_lead_, length);
    lost_lead_ -= hidden;
    (piece.cause == IdleCause::kLaunchBound ? last_wait_tally_->finding.ns
                                            : last_wait_tally_->finding.hideable_ns) += hidden;
  }
}

// Each line of the host's own work needs its own mend, so it is a finding of its own.
std::vector<StepFinding> FindingGatherer::findings_of(const Tally& tally) const {
  constexpr double kFewestSamples = 3;
  StepFinding finding = tally.finding;
  run::Time in_ranges = 0;
  for (const auto& [range, time] : tally.where.ranges) in_ranges += time;
  for (const auto& [range, time] : tally.where.ranges) {
    if (3 * time > 2 * in_ranges) finding.range = range;
  }
  const bool is_host_work = finding.id == name_of(IdleCause::kHostWork);
  finding.is_before_site = is_host_work && tally.where.seen.empty();
  double total = 0;
  for (const auto& [path, weight] : tally.where.paths()) total += static_cast<double>(weight);
  if (total == 0) return {finding};
  std::vector<Sites::Share> shares = sites_.hot_lines(
      tally.where.paths(), std::clamp(kFewestSamples / total, kLeastShareOfLine, 0.6));
  if (!is_host_work) shares.resize(1);
  std::vector<StepFinding> parts;
  for (const Sites::Share& share : shares) {
    StepFinding& part = parts.emplace_back(finding);
    part.site = share.site;
    part.is_in_data_loader = sites_.passes_through(share.example, "dataloader.py");
    if (is_host_work)
      part.ns =
          std::llround(static_cast<double>(finding.ns) * static_cast<double>(share.weight) / total);
  }
  return parts;
}

std::vector<StepFinding> FindingGatherer::ranked(run::Time wall_ns) const {
  std::vector<StepFinding> findings;
  std::map<Site, StepFinding> by_line;  // the host's work at one line, in whichever ranges
  StepFinding scattered = {.id = name_of(IdleCause::kHostWork)};
  const auto keep = [&](const StepFinding& finding) {
    if (finding.id != scattered.id || 100 * finding.ns >= wall_ns) {
      findings.push_back(finding);
      return;
    }
    scattered.ns += finding.ns;
    ++scattered.count;
  };
  for (const auto& [key, tally] : tallies_) {
    for (const StepFinding& part : findings_of(tally)) {
      if (part.id != scattered.id || part.site.place.file.empty()) {
        keep(part);
      } else if (const auto [known, is_new] = by_line.try_emplace(part.site, part); !is_new) {
        const run::Time sum = known->second.ns + part.ns;
        if (part.ns > known->second.ns) known->second = part;
        if (3 * known->second.ns < 2 * sum) known->second.range.clear();
        known->second.ns = sum;
      }
    }
  }
  for (const auto& [site, finding] : by_line) keep(finding);
  findings.push_back(scattered);
  std::erase_if(findings, [&](const StepFinding& finding) {
    return finding.ns == 0 || 1000 * finding.ns < wall_ns;
  });
  std::ranges::stable_sort(findings, std::greater(), &StepFinding::ns);
  return findings;
}

}  // namespace assay::analysis
