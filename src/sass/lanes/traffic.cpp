#include "sass/lanes/traffic.hpp"

#include "sass/lanes/costs.hpp"
#include "sass/lanes/tally.hpp"

namespace assay::sass::lanes {
namespace {

using binary::Shape;
using code::Doubt;
using code::Presence;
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

// A kernel that never asks about a second or third axis is taken not to have one.
std::vector<Shape> possible_shapes(const Plan& plan, const Words& words) {
  const std::optional<std::uint64_t> limit =
      plan.code.launch ? plan.code.launch->thread_limit() : std::nullopt;
  const auto most =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(limit.value_or(1024), 1, 1024));
  const bool has_z = plan.reads(Special::kThreadZ) || words.was_block_size_read[2];
  const bool has_y = plan.reads(Special::kThreadY) || words.was_block_size_read[1];
  std::vector<Shape> shapes;
  const auto add = [&](Shape shape) {
    if (code::is_block_shape(shape) && shape[0] * shape[1] * shape[2] <= most &&
        std::ranges::count(shapes, shape) == 0) {
      shapes.push_back(shape);
    }
  };
  for (const std::uint32_t threads : {std::min(most, 256U), most, 32U}) add({threads, 1, 1});
  if (words.was_block_size_read[0]) {
    for (const std::uint32_t threads : {16U, 64U, 96U, 128U, 512U}) add({threads, 1, 1});
  }
  if (!has_y && !has_z) return shapes;
  if (!plan.reads(Special::kThreadX)) add({1, has_y ? 32U : 1U, has_y ? 1U : 32U});
  for (const std::uint32_t width : {8U, 16U, 32U, 4U, 2U, 24U, 48U, 64U}) {
    const std::uint32_t rows = (width == 32 ? most : std::min(most, 256U)) / width;
    if (has_y) add({width, rows, 1});
    if (has_z) add({width, 1, std::min(rows, 64U)});
    if (has_y && has_z) add({width, 4, rows / 4});
  }
  return shapes;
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
    std::vector<bool> untried = plan_.untried_blocks();
    std::vector<bool> seen = plan_.seen_blocks();
    if (is_whole_ && is_block_known && has_unsettled_code(untried)) settle(untried, seen);
    for (BlockId id = 0; is_whole_ && id < seen.size(); ++id) {
      const Presence unseen = untried[id] ? Presence::kNotSeen : Presence::kNever;
      presence_.push_back(seen[id] ? Presence::kSeen : unseen);
    }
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

  [[nodiscard]] const std::vector<Presence>& presence() const { return presence_; }

 private:
  [[nodiscard]] std::uint32_t warp_count() const {
    return (block_[0] * block_[1] * block_[2] + kLanes - 1) / kLanes;
  }

  [[nodiscard]] bool has_unsettled_code(const std::vector<bool>& untried) const {
    for (std::size_t at = 0; at < tallies_.size(); ++at) {
      if (!tallies_[at].was_sighted() &&
          untried[plan_.graph.block_of(plan_.sites[at].index).value_or(0)]) {
        return true;
      }
    }
    return std::ranges::any_of(plan_.loops, [&](const Region& loop) {
      return untried[loop.blocks.front()] && !plan_.blocks[loop.blocks.front()].was_run;
    });
  }

  // Takes every warp through every round of every loop. If that can be done, what it does not
  // reach never runs, such as the body that the compiler unrolled for more rounds than there are.
  void settle(std::vector<bool>& untried, std::vector<bool>& seen) {
    for (PlannedBlock& block : plan_.blocks) block.was_run = block.is_open = false;
    plan_.was_cut_short = false;
    for (std::uint32_t warp = 0; warp < warp_count() && is_whole_ && !plan_.was_cut_short; ++warp)
      run_one({.loops = Trial::Loops::kToTheirEnds, .seed = 1, .warp = warp, .block = block_});
    const std::vector<bool> still_untried = plan_.untried_blocks();
    const std::vector<bool> also_seen = plan_.seen_blocks();
    for (BlockId id = 0; id < seen.size(); ++id) {
      untried[id] = untried[id] && (plan_.was_cut_short || still_untried[id]);
      seen[id] = seen[id] || also_seen[id];
    }
  }

  bool run_all() {
    constexpr std::uint32_t kMostExtra = 16;
    constexpr std::uint32_t kFew = 4;
    tallies_ = {plan_.sites.begin(), plan_.sites.end()};
    const std::uint32_t warps = warp_count();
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
  std::vector<Presence> presence_;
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
    Trials trials(plan, words, pool, shape, !traffic.accesses.empty());
    std::vector<WarpAccess> accesses = trials.run(block.has_value());
    if (block) traffic.presence = trials.presence();
    if (traffic.accesses.empty()) {
      traffic.accesses = std::move(accesses);
      continue;
    }
    for (std::size_t at = 0; at < accesses.size(); ++at)
      reconcile(traffic.accesses[at], accesses[at]);
  }
  if (!block) traffic.possible_blocks = possible_shapes(plan, words);
  return traffic;
}

}  // namespace assay::sass::lanes
