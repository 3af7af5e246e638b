// Evaluates integer arithmetic, and the floating-point steps by which the compiler divides
// integers.
#include <cmath>

#include "sass/lanes/evaluator.hpp"

namespace assay::sass::lanes {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

U32 by_bit_table(U32 table, U32 a, U32 b, U32 c) {
  const auto row = [&](int bit) { return 0U - (table >> bit & 1); };
  const auto pick = [](U32 by, U32 if_set, U32 if_clear) {
    return (by & if_set) | (~by & if_clear);
  };
  return pick(a, pick(b, pick(c, row(7), row(6)), pick(c, row(5), row(4))),
              pick(b, pick(c, row(3), row(2)), pick(c, row(1), row(0))));
}

U32 funnel_shift(const Step& step, U32 low, U32 count, U32 high) {
  const U32 bits = step.is_wide ? 64 : 32;
  const U32 by = step.wraps ? count % bits : std::min(count, bits);
  const U64 both = U64{high} << 32 | low;
  U64 shifted = 0;
  if (!step.is_leftward && step.is_signed) {
    shifted = static_cast<U64>(static_cast<std::int64_t>(both) >> std::min(by, 63U));
  } else if (by < 64) {
    shifted = step.is_leftward ? both << by : both >> by;
  }
  return static_cast<U32>(step.is_high ? shifted >> 32 : shifted);
}

U32 permute_bytes(U32 low, U32 selector, U32 high) {
  const U64 both = U64{high} << 32 | low;
  U32 word = 0;
  for (int at = 0; at < 4; ++at, selector >>= 4) {
    const auto byte = static_cast<U32>(both >> (selector & 7) * 8 & 0xff);
    word |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << at * 8;
  }
  return word;
}

U32 reverse_bits(U32 word) {
  U32 reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (word >> bit & 1) << (31 - bit);
  return reversed;
}

U32 low_bits(const Step& step, U32 count) {
  return static_cast<U32>((U64{1} << (step.wraps ? count % 32 : std::min(count, 32U))) - 1);
}

U32 rarer_bitwise(const Step& step, U32 a, U32 b) {
  switch (step.op) {
    case Op::kAbsolute:
      return a >> 31 != 0 ? 0 - a : a;
    case Op::kCountBits:
      return std::popcount(a);
    case Op::kFindLeadingBit:
      if (a == 0) return ~0U;
      return step.is_leftward ? std::countl_zero(a) : 31 - std::countl_zero(a);
    case Op::kReverseBits:
      return reverse_bits(a);
    case Op::kBitMask:
      return low_bits(step, b) * (low_bits(step, a) + 1);
    default: {
      const U32 mask = low_bits(step, b);
      const bool is_negative = step.is_signed && (a & mask & ~(mask >> 1)) != 0;
      return is_negative ? a | ~mask : a & mask;
    }
  }
}

float rounded_up(long double exact) {
  const auto nearest = static_cast<float>(exact);
  return nearest < exact ? std::nextafter(nearest, HUGE_VALF) : nearest;
}

U64 converted(const Step& step, U32 low, U32 high) {
  const auto real = std::bit_cast<float>(low);
  if (step.op == Op::kReciprocal) return std::bit_cast<U32>(1 / real);
  if (step.op == Op::kToFloat) {
    const long double whole = step.is_wide ? U64{high} << 32 | low : low;
    return std::bit_cast<U32>(rounded_up(step.is_signed ? static_cast<std::int32_t>(low) : whole));
  }
  if (std::isnan(real) || real <= 0) return 0;
  return real >= (step.is_wide ? 0x1p64F : 0x1p32F) ? ~U64{0} : static_cast<U64>(real);
}

}  // namespace

// A negated term is its complement plus one, so that a subtraction carries as the hardware's does.
Evaluator::Wide Evaluator::term(const Source& source, bool is_wide, Value& low, Value& high) {
  const Value& lower = read(source);
  const bool is_plain = source.decoration == Decoration();
  low.inherit(lower);
  if (is_plain) low.addends |= lower.addends;
  Wide wide;
  std::ranges::copy(lower.lanes, wide.lanes.begin());
  if (is_wide) {
    const Value& upper = read(source.next_word());
    high.inherit(upper);
    if (is_plain) high.addends |= upper.addends;
    for (int lane = 0; lane < kLanes; ++lane) wide.lanes[lane] |= U64{upper.lanes[lane]} << 32;
  }
  if (is_plain) return wide;
  const U64 ones = is_wide ? ~U64{0} : ~0U;
  const U64 one = source.decoration.negated ? 1 : 0;
  for (U64& lane : wide.lanes) lane = (lane ^ ones) + one;
  return wide;
}

// Adds the carries that come in, and writes the sum with the carries that go out at `carry_bit`.
void Evaluator::write_sum(const Step& step, Wide sum, Value& low, Value& high, int carry_bit) {
  for (const Source& source : step.predicates) {
    const Truth carry = truth_of(source);
    low.sampled |= carry.sampled;
    low.unknown |= carry.unknown;
    low.origins |= carry.origins;
    if (carry.holds == 0) continue;
    for (int lane = 0; lane < kLanes; ++lane) sum.lanes[lane] += carry.holds >> lane & 1;
  }
  high.inherit(low);
  for (int lane = 0; lane < kLanes; ++lane) {
    low.lanes[lane] = static_cast<U32>(sum.lanes[lane]);
    high.lanes[lane] = static_cast<U32>(sum.lanes[lane] >> 32);
  }
  const bool gives_high = step.op == Op::kMultiply && step.is_high;
  write(step.results, 0, gives_high ? high : low);
  write(step.results, 1, high);
  U32 threshold = 0;
  for (std::size_t at = 0; at < step.flags.size() && carry_bit == 32; ++at) {
    if (step.flags[at] == kNoSlot) continue;
    const LaneMask holds = lanes_where([&](int lane) { return high.lanes[lane] > threshold; });
    write(step.flags, at, predicate({holds, high.sampled, high.unknown, high.origins}));
    ++threshold;
  }
}

void Evaluator::add(const Step& step) {
  Value& low = pool_.make();
  Value spare;
  Value& high = step.is_wide ? pool_.make() : spare;
  Wide sum = term(step.values[0], step.is_wide, low, high);
  for (std::size_t at = 1; at < step.values.size(); ++at) {
    const Wide next = term(step.values[at], step.is_wide, low, high);
    for (int lane = 0; lane < kLanes; ++lane) sum.lanes[lane] += next.lanes[lane];
  }
  write_sum(step, sum, low, high, step.is_wide ? 64 : 32);
  for (std::size_t at = 0; at < step.flags.size() && step.is_wide; ++at)
    write(step.flags, at, unknown(kFromUnfollowed));
}

void Evaluator::multiply(const Step& step) {
  const Value& a = signed_read(step.values[0]);
  const Value& b = signed_read(step.values[1]);
  const bool is_wide = step.is_wide || step.is_high;
  Value& low = result_from({&a, &b});
  Value spare;
  Value& high = is_wide ? pool_.make() : spare;
  if ((a.origins & kFromThread) != 0 && !a.is_uniform(active_)) low.spacing |= b.origins;
  if ((b.origins & kFromThread) != 0 && !b.is_uniform(active_)) low.spacing |= a.origins;
  if (step.values[1].kind == Source::Kind::kLiteral && b.lanes[0] == 1) low.addends = a.addends;
  const Wide addend = term(step.values[2], is_wide, low, high);
  Wide sum;
  for (int lane = 0; lane < kLanes; ++lane) sum.lanes[lane] = U64{a.lanes[lane]} * b.lanes[lane];
  if (!is_wide) {
    for (U64& lane : sum.lanes) lane &= ~0U;
  } else if (step.is_signed) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const U32 excess =
          (a.lanes[lane] >> 31) * b.lanes[lane] + (b.lanes[lane] >> 31) * a.lanes[lane];
      sum.lanes[lane] -= U64{excess} << 32;
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) sum.lanes[lane] += addend.lanes[lane];
  write_sum(step, sum, low, high, is_wide ? 64 : 32);
  if (!is_wide || step.flags.empty()) return;
  const LaneMask carry =
      lanes_where([&](int lane) { return sum.lanes[lane] < addend.lanes[lane]; });
  write(step.flags, 0, predicate({carry, high.sampled, high.unknown, high.origins}));
}

void Evaluator::shift_and_add(const Step& step) {
  const Value& lower = read(step.values[0]);
  const Value& upper = read(step.values.size() == 4 ? step.values[2] : Source());
  const auto by = static_cast<U32>(step.values.back().number) % 32;
  const Decoration sign = step.values[0].decoration;
  const U32 flip = sign == Decoration() ? 0 : ~0U;
  Value& low = result_from({&lower, &upper});
  Value high;
  Wide sum = term(step.values[1], false, low, high);
  for (int lane = 0; lane < kLanes; ++lane) {
    const U32 top = step.is_signed ? 0 - (lower.lanes[lane] >> 31) : upper.lanes[lane];
    const U64 shifted = (U64{top} << 32 | lower.lanes[lane]) << by;
    const auto word = static_cast<U32>(step.is_high ? shifted >> 32 : shifted);
    sum.lanes[lane] += U64{word ^ flip} + (sign.negated ? 1 : 0);
  }
  write_sum(step, sum, low, high, 32);
}

// A sampled bound may be on either side of any lane, so trials that force an order force it here.
void Evaluator::min_max(const Step& step) {
  const Value* best = &signed_read(step.values[0]);
  const U32 bias = step.is_signed ? 1U << 31 : 0;
  const Truth takes_least = truth_of(step.predicates[0]);
  for (std::size_t at = 1; at < step.values.size(); ++at) {
    const Value& other = signed_read(step.values[at]);
    Value& value = result_from({best, &other});
    value.sampled |= takes_least.sampled;
    value.unknown |= takes_least.unknown;
    const bool adds = step.op == Op::kAddMinMax && at == 1;
    if (!adds && !(best->is_uniform(active_) && other.is_uniform(active_)))
      value.spacing |= value.origins & ~kFromData;
    for (int lane = 0; lane < kLanes; ++lane) {
      const U32 a = best->lanes[lane];
      const U32 b = other.lanes[lane];
      const bool keeps = ((a ^ bias) < (b ^ bias)) == ((takes_least.holds >> lane & 1) != 0);
      const U32 chosen = keeps ? a : b;
      value.lanes[lane] = adds ? a + b : chosen;
    }
    best = &value;
  }
  write(step.results, 0, *best);
  for (std::size_t at = 0; at < step.flags.size(); ++at)
    write(step.flags, at, unknown(kFromUnfollowed));
}

void Evaluator::convert(const Step& step) {
  const Value& from = read(step.values[0]);
  const bool reads_pair = step.is_wide && step.op == Op::kToFloat;
  const Value& upper = reads_pair ? read(step.values[0].next_word()) : from;
  Value& low = result_from({&from, &upper});
  Value& high = result_from({&low});
  if (step.values[0].decoration != Decoration()) low.unknown = high.unknown = kAllLanes;
  U64 result = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane == 0 || from.lanes[lane] != from.lanes[lane - 1] ||
        upper.lanes[lane] != upper.lanes[lane - 1]) {
      result = converted(step, from.lanes[lane], upper.lanes[lane]);
    }
    low.lanes[lane] = static_cast<U32>(result);
    high.lanes[lane] = static_cast<U32>(result >> 32);
  }
  write(step.results, 0, low);
  write(step.results, 1, high);
}

void Evaluator::run_bitwise(const Step& step) {
  const auto source = [&](std::size_t at) -> const Value& {
    return signed_read(at < step.values.size() ? step.values[at] : Source());
  };
  const Value& a = source(0);
  const Value& b = source(1);
  const Value& c = source(2);
  Value& value = result_from({&a, &b, &c});
  const auto fill = [&](const auto& compute) {
    for (int lane = 0; lane < kLanes; ++lane)
      value.lanes[lane] = compute(a.lanes[lane], b.lanes[lane], c.lanes[lane]);
  };
  if (step.op == Op::kLogic) {
    const auto table = static_cast<U32>(step.values[3].number);
    fill([&](U32 x, U32 y, U32 z) { return by_bit_table(table, x, y, z); });
  } else if (step.op == Op::kShift) {
    fill([&](U32 x, U32 y, U32 z) { return funnel_shift(step, x, y, z); });
    if (b.origins != 0 && !value.is_uniform(active_)) value.spacing |= b.origins;
  } else if (step.op == Op::kPermute) {
    fill(permute_bytes);
  } else {
    fill([&](U32 x, U32 y, U32 /*z*/) { return rarer_bitwise(step, x, y); });
  }
  write(step.results, 0, value);
  if (!step.flags.empty() && step.flags[0] != kNoSlot)
    write(step.flags, 0, predicate(is_nonzero(value)));
}

}  // namespace assay::sass::lanes
