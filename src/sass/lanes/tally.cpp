#include "sass/lanes/tally.hpp"

#include "sass/lanes/costs.hpp"

namespace assay::sass::lanes {

using code::Doubt;
using code::Space;
using code::Waste;

void Tally::Range::add(const code::WarpCost& cost, const Trial& trial) {
  const bool is_first = most.cost == 0;
  has_one_ideal = has_one_ideal && (is_first || cost.ideal == least.ideal);
  if (is_first || cost.cost < least.cost) least = cost;
  if (cost.cost > most.cost) most = cost;
  if ((is_first || trial.seed != last_seed) && trial.integers >= Trial::Integers::kOne)
    ++sampling_trials;
  last_seed = trial.seed;
  warp = trial.warp;
}

void Tally::Range::add_usual(const code::WarpCost& cost, const code::Footprint& footprint) {
  usual.cost += cost.cost;
  usual.ideal += cost.ideal;
  ++usual_count;
  if (cost.cost - cost.ideal <= worst_excess) return;
  worst_excess = cost.cost - cost.ideal;
  usual.worst = footprint;
}

void Tally::add(const Sighting& sighting, const Trial& trial, Words& words, int splits) {
  was_sighted_ = true;
  const Value& address = sighting.address;
  if ((address.unset & sighting.lanes) != 0) return;
  if (const std::pair addends(address.addends, sighting.high_addends); addends != addends_) {
    addends_ = addends;
    const Origins bases = words.bases_in(addends.first, addends.second);
    words.learn_from(bases);
    bases_ |= bases;
  }
  // A generic access is global only if every sighting adds to a global pointer, and to no other.
  if (site_->kind.space == Space::kGeneric) {
    may_be_outside_global_ =
        may_be_outside_global_ || (sighting.high_addends & kChosenAddends) != 0 ||
        !words.has_global_pointer(words.bases_in(address.addends, sighting.high_addends));
    kind_.space = may_be_outside_global_ ? Space::kGeneric : Space::kGlobal;
  }
  origins_ |= address.origins;
  spacing_ |= address.spacing;
  const bool is_alone = std::has_single_bit(sighting.lanes);
  if (!is_alone &&
      ((address.unknown & sighting.lanes) != 0 || (address.spacing & kFromData) != 0)) {
    is_unknown_ = true;
    return;
  }

  const code::Footprint footprint = {address.lanes, sighting.lanes};
  const int first = std::countr_zero(sighting.lanes);
  const std::uint32_t shift = address.lanes[first] - last_.addresses[first];
  const LaneMask moved_otherwise =
      lanes_where([&](int lane) { return address.lanes[lane] - last_.addresses[lane] != shift; });
  if (last_.lanes != sighting.lanes || (moved_otherwise & sighting.lanes) != 0 ||
      shift % kSectorBytes != 0) {
    last_ = footprint;
    last_cost_ = cost_of(kind_, footprint);
  }
  has_several_addresses_ = has_several_addresses_ || !address.is_uniform(sighting.lanes);
  Range& range = sighting.lanes == kAllLanes ? full_ : partial_;
  if (!is_cost_exact(kind_, sighting.lanes) || (splits > 1 && last_cost_.cost > last_cost_.ideal))
    splits = 0;
  range.splits = range.most.cost == 0 || range.splits == splits ? splits : 0;
  range.add(last_cost_, trial);
  const bool is_sampled = (address.sampled & sighting.lanes) != 0;
  is_sampled_ = is_sampled_ || is_sampled || (address.origins & kFromBlock) != 0;
  if (trial.integers == Trial::Integers::kRound) range.add_usual(last_cost_, footprint);
  if (trial.integers == Trial::Integers::kZero) {
    if (!address_at_zero_) address_at_zero_ = address.lanes[first];
    has_unscaled_index_ = has_unscaled_index_ || address_at_zero_ != address.lanes[first] ||
                          !address.is_uniform(sighting.lanes);
  }
  const bool wastes = is_wasteful(kind_.space, last_cost_.cost, last_cost_.ideal);
  has_waste_ = has_waste_ || wastes;
  has_sure_waste_ = has_sure_waste_ || (wastes && !is_sampled && sighting.is_sure);
}

std::optional<std::uint32_t> Tally::warp_for_more_trials() const {
  constexpr int kEnough = 6;
  const Range& range = fullest();
  if (is_unknown_ || range.most.cost == 0) return std::nullopt;
  const bool looks_certain = range.least == range.most && is_sampled_ && has_several_addresses_;
  if ((range.usual_count > 0 || !has_waste_) &&
      (!looks_certain || range.sampling_trials >= kEnough))
    return std::nullopt;
  return range.warp;
}

Doubt Tally::doubt(const Words& words) const {
  const Range& range = fullest();
  if (is_unknown_) return (origins_ & kFromData) != 0 ? Doubt::kData : Doubt::kNotFollowed;
  if (range.most.cost == 0) return Doubt::kNotReached;
  if (kind_.space == Space::kGeneric) return Doubt::kNotFollowed;
  if (range.splits == 0 || !site_->is_modelled) return Doubt::kHardware;
  if (range.least == range.most && range.has_one_ideal) return Doubt::kNone;
  if (!words.parameters_in(spacing_).empty()) return Doubt::kStride;
  if ((origins_ & kFromData) != 0) return Doubt::kData;
  if ((origins_ & kFromUnfollowed) != 0) return Doubt::kNotFollowed;
  return words.parameters_in(origins_).empty() ? Doubt::kVaries : Doubt::kAlignment;
}

code::WarpAccess Tally::result(const Words& words) const {
  code::WarpAccess access = {site_->index, kind_, doubt(words)};
  access.follows_indices = (origins_ & (kFromThread | kFromBlock)) != 0;
  access.has_unscaled_index = has_unscaled_index_;
  const Origins base = (bases_ & words.pointers()) != 0 ? bases_ & words.pointers() : bases_;
  access.base = static_cast<std::uint64_t>(base) ^ static_cast<std::uint64_t>(base >> 64);
  const Range& range = fullest();
  if (is_unknown_ || range.most.cost == 0 || kind_.space == Space::kGeneric) return access;
  access.least = range.least;
  access.most = range.most;
  if (range.usual_count > 0) {
    access.usual = {range.usual.cost / range.usual_count, range.usual.ideal / range.usual_count,
                    range.usual.worst};
  }
  if (access.doubt == Doubt::kStride) access.parameters = words.parameters_in(spacing_);
  if (access.doubt == Doubt::kAlignment) access.parameters = words.parameters_in(origins_);
  if (range.splits > 1) {
    access.least.cost *= range.splits;
    access.most.cost *= range.splits;
  }
  if (!has_waste_) {
    access.waste = Waste::kNo;
  } else if (has_sure_waste_ || is_wasteful(kind_.space, range.least.cost, range.least.ideal)) {
    access.waste = Waste::kYes;
  }
  return access;
}

}  // namespace assay::sass::lanes
