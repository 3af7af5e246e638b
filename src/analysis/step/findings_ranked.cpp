// Turns what was gathered into findings, each with one line, in order of their time.
#include "analysis/step/step_findings.hpp"

namespace assay::analysis {

// Each line of the host's own work needs its own mend, so it is a finding of its own.
std::vector<StepFinding> FindingGatherer::findings_of(const Tally& tally) const {
  StepFinding finding = tally.finding;
  run::Time in_ranges = 0;
  for (const auto& [range, time] : tally.where.ranges.all()) in_ranges += time;
  for (const auto& [range, time] : tally.where.ranges.all()) {
    if (3 * time > 2 * in_ranges) finding.range = range;
  }
  const bool is_host_work = finding.id == name_of(IdleCause::kHostWork);
  finding.is_before_site = is_host_work && !tally.where.is_seen();
  std::vector<Sites::Share> shares = tally.where.lines(sites_, finding.ns);
  if (shares.empty()) return {finding};
  if (!is_host_work) shares.resize(1);
  std::vector<StepFinding> parts;
  for (const Sites::Share& share : shares) {
    StepFinding& part = parts.emplace_back(finding);
    part.site = share.site;
    part.site_ns = share.weight;
    part.is_in_data_loader = sites_.passes_through(share.example, "dataloader.py");
    if (is_host_work) part.ns = share.weight;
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
        known->second.ns = known->second.site_ns = sum;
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
