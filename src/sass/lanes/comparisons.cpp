// Evaluates the steps that compute predicates.
#include "sass/lanes/evaluator.hpp"

namespace assay::sass::lanes {

Truth by_table(std::uint32_t table, const Truth& a, const Truth& b, const Truth& c) {
  Truth result;
  LaneMask may_hold = 0;
  LaneMask may_fail = 0;
  for (int row = 0; row < 8; ++row) {
    LaneMask is_row = kAllLanes;
    LaneMask may_be_row = kAllLanes;
    for (const auto& [input, bit] : {std::pair(&a, 4), std::pair(&b, 2), std::pair(&c, 1)}) {
      is_row &= (row & bit) != 0 ? input->holds : ~input->holds;
      may_be_row &= (row & bit) != 0 ? input->may_hold() : input->may_fail();
    }
    const bool holds = (table >> row & 1) != 0;
    if (holds) result.holds |= is_row;
    (holds ? may_hold : may_fail) |= may_be_row;
  }
  result.unknown = may_hold & may_fail & (a.unknown | b.unknown | c.unknown);
  result.sampled = may_hold & may_fail & ~result.unknown;
  result.origins = a.origins | b.origins | c.origins;
  return result;
}

Truth Evaluator::truth_of(const Source& source) {
  const LaneMask flip = source.decoration.inverted ? kAllLanes : 0;
  if (source.kind == Source::Kind::kLiteral) return {(source.number != 0 ? kAllLanes : 0) ^ flip};
  const Value& value = read(source);
  return {value.differs_from(0) ^ flip, value.sampled | value.unset, value.unknown, value.origins};
}

Truth Evaluator::all_of(const std::vector<Source>& sources) {
  if (sources.size() == 1) return truth_of(sources.front());
  Truth all = {kAllLanes};
  for (const Source& source : sources) all = by_table(0xc0, all, truth_of(source));
  return all;
}

const Value& Evaluator::predicate(const Truth& truth) {
  Value& value = pool_.make(truth.holds & 1);
  if (truth.holds != 0 && truth.holds != kAllLanes) {
    for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = truth.holds >> lane & 1;
  }
  value.sampled = truth.sampled;
  value.unknown = truth.unknown;
  value.origins = truth.origins;
  return value;
}

// Compares unsigned numbers. An order against a sampled bound, such as i < n, may hold for the
// whole warp or for none of it. An equality can hold only for lanes that are equal to each other.
Truth Evaluator::order_of(std::uint8_t orders, const Value& left, const Value& right, const Wide& a,
                          const Wide& b) {
  const auto where = [&](LaneMask less, LaneMask equal) {
    return ((orders & kLess) != 0 ? less : 0) | ((orders & kEqual) != 0 ? equal : 0) |
           ((orders & kGreater) != 0 ? ~(less | equal) : 0);
  };
  const LaneMask less = lanes_where([&](int lane) { return a.lanes[lane] < b.lanes[lane]; });
  const LaneMask equal = lanes_where([&](int lane) { return a.lanes[lane] == b.lanes[lane]; });
  Truth truth = {where(less, equal), left.sampled | right.sampled | left.unset | right.unset,
                 left.unknown | right.unknown, left.origins | right.origins};
  const bool is_sampled = (truth.sampled & active_) != 0;
  if (!is_sampled && (truth.origins & kFromBlock) == 0) return truth;

  const int first = std::countr_zero(active_);
  const std::uint64_t gap = a.lanes[first] - b.lanes[first];
  const LaneMask like_first =
      lanes_where([&](int lane) { return a.lanes[lane] - b.lanes[lane] == gap; });
  // What only the indices decide is exact, unless it singles out blocks that no trial may be in.
  if (!is_sampled && (active_ & ~like_first) != 0) return truth;
  if (!is_sampled) truth.sampled = kAllLanes;

  const bool is_equality = orders == kEqual || orders == (kLess | kGreater);
  if ((truth.holds & active_) != 0 && (~truth.holds & active_) != 0) {
    if (is_equality) truth.sampled = 0;
    return truth;
  }
  const LaneMask open = is_equality ? like_first : kAllLanes;
  truth.sampled &= open;
  auto forced = static_cast<std::uint8_t>(trial_.orders);
  if (trial_.orders == Trial::Orders::kComputed) return truth;
  if (trial_.orders == Trial::Orders::kRandom)
    forced = static_cast<std::uint8_t>(1 << trial_.random(gap) % 3);
  truth.holds = (truth.holds & ~truth.sampled) | ((orders & forced) != 0 ? truth.sampled : 0);
  return truth;
}

Truth Evaluator::is_nonzero(const Value& value) {
  Wide wide;
  std::ranges::copy(value.lanes, wide.lanes.begin());
  return order_of(kLess | kGreater, value, value, wide, Wide());
}

void Evaluator::compare(const Step& step) {
  std::array<Value, 2> sides;
  std::array<Wide, 2> numbers;
  const std::uint64_t bias = std::uint64_t{step.is_signed ? 1U : 0U} << (step.is_wide ? 63 : 31);
  for (std::size_t side = 0; side < 2; ++side) {
    numbers.at(side) = term(step.values[side], step.is_wide, sides.at(side), sides.at(side));
    for (std::uint64_t& lane : numbers.at(side).lanes) lane ^= bias;
  }
  const auto order = [&](std::uint8_t orders) {
    return order_of(orders, sides[0], sides[1], numbers[0], numbers[1]);
  };
  Truth result = order(step.mode);
  // Where the upper halves of two numbers are equal, their lower halves have decided.
  if (step.is_extended) {
    const Truth lower = truth_of(step.predicates[1]);
    const bool is_equality = step.mode == kEqual || step.mode == (kLess | kGreater);
    result = is_equality ? by_table(step.mode == kEqual ? 0xc0 : 0xfc, result, lower)
                         : by_table(0xca, order(kEqual), lower, result);
  }
  const Truth joined = truth_of(step.predicates[0]);
  write(step.flags, 0, predicate(by_table(step.table, result, joined)));
  if (step.flags.size() < 2 || step.flags[1] == kNoSlot) return;
  result.holds = ~result.holds;
  write(step.flags, 1, predicate(by_table(step.table, result, joined)));
}

void Evaluator::pack_predicates(const Step& step) {
  const Value& rest = read(step.values[0]);
  const auto mask = static_cast<std::uint32_t>(step.values[1].number & 0xff) << step.mode * 8;
  Value& value = result_from({&rest});
  for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = rest.lanes[lane] & ~mask;
  for (std::size_t bit = 0; bit < step.predicates.size(); ++bit) {
    const Value& flag = read(step.predicates[bit]);
    value.inherit(flag);
    for (int lane = 0; lane < kLanes; ++lane)
      value.lanes[lane] |= flag.lanes[lane] << (bit + step.mode * 8U);
  }
  write(step.results, 0, value);
}

void Evaluator::unpack_predicates(const Step& step) {
  const Value& packed = read(step.values[0]);
  for (std::size_t bit = 0; bit < step.flags.size(); ++bit) {
    if (step.flags[bit] == kNoSlot) continue;
    Value flag = packed;
    for (std::uint32_t& lane : flag.lanes) lane = lane >> (bit + step.mode * 8U) & 1;
    write(step.flags, bit, predicate(is_nonzero(flag)));
  }
}

}  // namespace assay::sass::lanes
