#include "sass/lanes/traffic.hpp"

#include "sass/lanes/costs.hpp"
#include "sass/lanes/tally.hpp"

namespace assay::sass::lanes {
namespace {

using binary::Shape;
using code::Doubt;
using code::WarpAccess;

// With one index, any width of whole warps gives the same warps. With more, the width matters.
std::vector<Shape> likely_shapes(const Plan& plan) {
  constexpr std::uint32_t kUsualThreads = 256;
  const std::optional<std::uint64_t> limit =
      plan.code.launch ? plan.code.launch->thread_limit() : std::nullopt;
  const auto threads =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(limit.value_or(kUsualThreads), 1, 1024));
  const bool reads_z = plan.reads(Special::kThreadZ);
  if ((!reads_z && !plan.reads(Special::kThreadY)) || threads < 64) return {{threads, 1, 1}};
  if (!reads_z) return {{32, threads / 32, 1}, {16, threads / 16, 1}};
  return {{32, threads / 64, 2}, {8, 8, threads / 64}};
}

class Trials {
 public:
  Trials(Plan& plan, Words& words, ValuePool& pool, Shape block, bool is_second_opinion)
      : plan_(plan),
        words_(words),
        pool_(pool),
        block_(block),
        is_second_opinion_(is_second_opinion) {}

  // A trial that finds a new pointer shows that the earlier ones had taken it for an integer.
  std::vector<WarpAccess> run(bool is_block_known) {
    while (!run_all()) {
    }
    const std::vector<bool> untried = plan_.untried_blocks();
    std::vector<WarpAccess> accesses;
    for (const Tally& tally : tallies_) {
      WarpAccess& access = accesses.emplace_back(tally.result(words_));
      if (!is_whole_) access = {access.index, access.kind, Doubt::kNotFollowed};
      // The compiler leaves code for blocks of other shapes, which wastes nothing in this one.
      if (is_whole_ && is_block_known && !tally.was_sighted() &&
          !untried[plan_.graph.block_of(access.index).value_or(0)]) {
        access.waste = code::Waste::kNo;
      }
    }
    return accesses;
  }

 private:
  bool run_all() {
    constexpr std::uint32_t kMostExtra = 16;
    constexpr std::uint32_t kFew = 4;
    tallies_ = {plan_.sites.begin(), plan_.sites.end()};
    const std::uint32_t warps = (block_[0] * block_[1] * block_[2] + kLanes - 1) / kLanes;
    const std::uint32_t planned = std::max(Trial::kPlanned, warps + 2);
    const std::uint32_t most = is_second_opinion_ ? kFew : planned + kMostExtra;
    for (std::uint32_t number = 0; is_whole_ && number < most; ++number) {
      // The first warp often has work of its own, so it also gets the first long trial.
      std::optional<std::uint32_t> warp = number == 0 ? 0 : (number - 1) % warps;
      if (number >= planned) warp = warp_for_more_trials();
      if (!warp) break;
      const Origins known = words_.pointers();
      run_one(Trial::numbered(number, block_, *warp));
      if (words_.pointers() != known) return false;
    }
    return true;
  }

  [[nodiscard]] std::optional<std::uint32_t> warp_for_more_trials() const {
    for (const Tally& tally : tallies_) {
      if (const auto warp = tally.warp_for_more_trials()) return warp;
    }
    return std::nullopt;
  }

  // The source of a copy is sighted just before its destination, unless it is turned off. Counts
  // were erratic for split copies whose source has a predicate of its own.
  void run_one(const Trial& trial) {
    std::pair<std::size_t, int> copy = {SIZE_MAX, 1};
    is_whole_ = walk(plan_, trial, words_, pool_, [&](const Sighting& sighting) {
      const AccessSite& site = plan_.sites[sighting.site];
      tallies_[sighting.site].add(sighting, trial, words_,
                                  copy.first == sighting.site ? copy.second : 1);
      copy.first = SIZE_MAX;
      if (site.kind.operation != code::Operation::kCopy || site.kind.space != code::Space::kGlobal)
        return;
      const bool is_known = (sighting.address.unknown & sighting.lanes) == 0;
      copy = {sighting.site + 1,
              is_known ? splits_of_copy(site.kind, {sighting.address.lanes, sighting.lanes}) : 0};
      if (copy.second > 1 && site.conditions.size() > plan_.sites[copy.first].conditions.size())
        copy.second = 0;
    });
  }

  Plan& plan_;
  Words& words_;
  ValuePool& pool_;
  Shape block_;
  std::vector<Tally> tallies_;
  bool is_second_opinion_;  // another shape has had all the trials, so a few will do
  bool is_whole_ = true;
};

// Keeps of an access only what also holds with another shape of block.
void reconcile(WarpAccess& access, const WarpAccess& other) {
  if (access.most.cost == 0 || other.most.cost == 0) {
    const bool is_reached_once =
        (access.doubt == Doubt::kNotReached) != (other.doubt == Doubt::kNotReached);
    access = {access.index, access.kind,
              is_reached_once ? Doubt::kBlockShape : std::max(access.doubt, other.doubt)};
    return;
  }
  if (other.doubt > access.doubt) {
    access.doubt = other.doubt;
    access.parameters = other.parameters;
  }
  if (access.doubt == Doubt::kNone && access.least != other.least)
    access.doubt = Doubt::kBlockShape;
  if (other.least.cost < access.least.cost) access.least = other.least;
  if (other.most.cost > access.most.cost) access.most = other.most;
  if (other.waste != access.waste) access.waste = code::Waste::kMaybe;
  if (!access.usual || !other.usual) {
    access.usual.reset();
  } else if (!is_wasteful(other.kind.space, other.usual->cost, other.usual->ideal)) {
    access.usual = other.usual;
  }
}

}  // namespace

code::Traffic traffic_in(Flow& flow, std::optional<Shape> block) {
  Plan plan(flow);
  if (!block && plan.code.launch) block = plan.code.launch->required_threads;
  if (block && !code::is_block_shape(*block)) block.reset();
  code::Traffic traffic = {block ? std::vector{*block} : likely_shapes(plan), !block};
  // A jump to unknown places could bring any value to any access.
  if (plan.sites.empty() || !plan.graph.unresolved.empty() || plan.code.arch.number == 0) {
    for (const AccessSite& site : plan.sites)
      traffic.accesses.push_back({site.index, site.kind, Doubt::kNotFollowed});
    return traffic;
  }
  Words words(plan.code);
  ValuePool pool;
  for (const Shape& shape : traffic.blocks) {
    std::vector<WarpAccess> accesses =
        Trials(plan, words, pool, shape, !traffic.accesses.empty()).run(block.has_value());
    if (traffic.accesses.empty()) {
      traffic.accesses = std::move(accesses);
      continue;
    }
    for (std::size_t at = 0; at < accesses.size(); ++at)
      reconcile(traffic.accesses[at], accesses[at]);
  }
  return traffic;
}

}  // namespace assay::sass::lanes
