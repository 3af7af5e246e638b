#include "analysis/triage/rules.hpp"

namespace assay::analysis::rules {
namespace {

constexpr double kLeastWaste = 0.3;
constexpr const char* kStep =
    "have neighbouring threads touch neighbouring addresses: a structure of arrays, or a tile in "
    "shared memory";

// Returns the share of what a level of memory moves that the requests need.
double needed_share(double needed_sectors, double moved_bytes) {
  return std::min(ratio(kSectorBytes * needed_sectors, moved_bytes), 1.0);
}

// A details page of Nsight Compute lacks the counters, but its rule gives the share of the excess.
Cause by_rule_of_ncu(const Counters& launch) {
  const double wasted = launch.seen("excessive_sectors_by_ncu") / 100;
  if (wasted < kLeastWaste) return {};
  return {
      .weight = wasted * dependence(launch.memory_seen()),
      .evidence = fmt::format("Nsight Compute finds {} of the sectors excessive", percent(wasted)),
      .next_step = kStep};
}

}  // namespace

// A request needs one sector even if all its threads read one word.
Cause uncoalesced(const Counters& launch) {
  constexpr double kWidestRequest = 16;
  double excess = 0;
  std::string evidence;
  for (const std::string kind : {"load", "store"}) {
    if (!launch.knows(fmt::format("{0}_sectors {0}_requests", kind))) continue;
    const double sectors = launch.get(kind + "_sectors");
    const double requests = launch.get(kind + "_requests");
    if (requests <= 0 || sectors <= 1.1 * requests) continue;
    const bool knows_use =
        !(kind == "load" && launch.copies_asynchronously()) && launch.knows(kind + "_efficiency");
    const double needed = knows_use
                              ? std::max(requests, sectors * launch.share(kind + "_efficiency"))
                              : requests * kWidestRequest;
    // A row that is not aligned takes one more sector, which its neighbour then finds in L1.
    if (sectors <= 1.3 * needed) continue;
    excess += sectors - needed;
    evidence += fmt::format("{}{}s move {:.1f} sectors a request where {} would do",
                            evidence.empty() ? "" : "; ", kind, sectors / requests,
                            knows_use ? fmt::format("{:.1f}", needed / requests)
                                      : fmt::format("at most {}", kWidestRequest));
  }
  if (excess == 0 && launch.lacked_a_metric()) return by_rule_of_ncu(launch);
  if (excess == 0 || ratio(excess, launch.sectors()) < kLeastWaste) return {};
  const double wasted = excess / launch.sectors();
  const double needed = launch.sectors() - excess;
  const double seconds = launch.seen("duration") / 1e9;
  const double in_dram = launch.seen("bandwidth") * seconds;
  const double in_l2 = launch.find("l2_bandwidth").value_or(0) * seconds;
  const Relief relief = {
      .dram = needed_share(needed, in_dram),
      .l2 = needed_share(needed, in_l2 > 0 ? in_l2 : kSectorBytes * launch.sectors()),
      .l1 = 1 - wasted};
  const double shared = launch.seen("shared_throughput") / 100;
  const double depends =
      std::max(dependence_on_sm(launch, launch.share("l1_throughput") - shared),
               dependence(launch.memory_use() - shared) * std::min(2 * (1 - relief.l2), 1.0));
  return with_gain(launch,
                   {.weight = wasted * depends,
                    .evidence = evidence,
                    .next_step = kStep,
                    .per_instruction = "derived__memory_l2_theoretical_sectors_global_excessive"},
                   relief);
}

}  // namespace assay::analysis::rules
