// Reads and writes registers, and evaluates the steps that move values about.
#include "sass/lanes/evaluator.hpp"

namespace assay::sass::lanes {

void Evaluator::enter(Warp& warp, const Source* guard) {
  warp_ = &warp;
  guard_ = nullptr;
  active_ = warp.lanes;
  if (guard == nullptr) return;
  active_ &= truth_of(*guard).may_hold();
  guard_ = &read(*guard);
  guard_holds_ = !guard->decoration.inverted;
}

const Value& Evaluator::read(const Source& source) {
  if (source.kind == Source::Kind::kRegister) {
    const Value* value = warp_->registers[source.number];
    return guard_ == nullptr ? *value : *value->given(guard_, guard_holds_);
  }
  if (source.kind == Source::Kind::kSymbol) return sample(kFromUnfollowed);
  if (source.kind == Source::Kind::kLiteral) {
    const Value*& literal = literals_[source.number];
    if (literal == nullptr) literal = &pool_.make(static_cast<std::uint32_t>(source.number));
    return *literal;
  }
  const Value*& constant = constants_[source.number * 256 + source.bank];
  if (constant == nullptr) {
    Value& value = pool_.make();
    trial_.read_constant(words_, source.bank, source.number, value);
    constant = &value;
  }
  return *constant;
}

const Value& Evaluator::signed_read(const Source& source) {
  const Value& plain = read(source);
  if (source.decoration == Decoration()) return plain;
  Value& value = result_from({&plain});
  const std::uint32_t one = source.decoration.negated ? 1 : 0;
  for (int lane = 0; lane < kLanes; ++lane) value.lanes[lane] = ~plain.lanes[lane] + one;
  return value;
}

Value& Evaluator::result_from(std::initializer_list<const Value*> sources) {
  Value& value = pool_.make();
  for (const Value* source : sources) value.inherit(*source);
  return value;
}

// Data that is the same in all lanes is never round, since nothing says that it is aligned.
Value& Evaluator::sample(Origins origins) {
  Value& value = pool_.make(trial_.integer(++samples_made_ << 8));
  value.sampled = kAllLanes;
  value.origins = origins;
  return value;
}

const Value& Evaluator::unknown(Origins origins) {
  Value& value = pool_.make();
  value.unknown = kAllLanes;
  value.origins = origins;
  return value;
}

const Value& Evaluator::choose(const Source& condition, const Value* a, const Value* b) {
  const Truth truth = truth_of(condition);
  if ((truth.may_fail() & warp_->lanes) == 0) return *a;
  if ((truth.may_hold() & warp_->lanes) == 0) return *b;
  const Value* chooser = &read(condition);
  const bool is_a_if_true = !condition.decoration.inverted;
  const Value* taken = a->given(chooser, is_a_if_true);
  const Value* other = b->given(chooser, !is_a_if_true);
  Value& value = blend(pool_, *taken, *other, truth.holds, truth.sampled, truth.unknown);
  if (taken->unset != kAllLanes && other->unset != kAllLanes) value.origins |= truth.origins;
  value.chooser = chooser;
  chooser->has_chosen = true;
  value.if_true = is_a_if_true ? taken : other;
  value.if_false = is_a_if_true ? other : taken;
  return value;
}

void Evaluator::write(const std::vector<Slot>& slots, std::size_t at, const Value& value) {
  if (at < slots.size() && slots[at] < kSlotCount) writes_.emplace_back(slots[at], &value);
}

void Evaluator::write_all(const Step& step, bool is_uniform, Origins origins) {
  for (std::size_t at = 0; at < step.results.size(); ++at)
    write(step.results, at, is_uniform ? sample(origins) : unknown(origins));
  for (std::size_t at = 0; at < step.flags.size(); ++at) {
    const LaneMask holds = trial_.random(++samples_made_) % 2 == 0 ? 0 : kAllLanes;
    write(step.flags, at,
          is_uniform ? predicate({holds, kAllLanes, 0, origins}) : unknown(origins));
  }
}

// A uniform register takes the value of one lane.
void Evaluator::move(const Step& step) {
  Source source = step.values[0];
  for (std::size_t at = 0; at < step.results.size(); ++at, source = source.next_word()) {
    const Value& value = read(source);
    const bool is_to_uniform = step.results[at] != kNoSlot &&
                               Register::in_slot(step.results[at]).kind == RegisterClass::kUniform;
    write(step.results, at,
          is_to_uniform && !value.is_uniform(active_) ? sample(value.origins) : value);
  }
  for (std::size_t at = 0; at < step.flags.size(); ++at)
    write(step.flags, at, unknown(kFromUnfollowed));
}

// Lanes that read one address get one value, unless the read is atomic.
void Evaluator::load(const Step& step) {
  const Value& address = read(step.values[0]);
  const bool is_uniform =
      std::has_single_bit(active_) || (!step.is_extended && address.is_uniform(active_));
  write_all(step, is_uniform, kFromData);
}

void Evaluator::load_constant(const Step& step) {
  const Value& index = read(step.values[0]);
  if (!index.is_uniform(active_) || (index.sampled & active_) != 0 || step.mode < 4) {
    write_all(step, index.is_uniform(active_), kFromData);
    return;
  }
  Source word = step.values[1];
  word.number += static_cast<std::int32_t>(index.lanes[std::countr_zero(active_)]);
  for (std::size_t at = 0; at < step.results.size(); ++at, word = word.next_word())
    write(step.results, at, read(word));
}

void Evaluator::run_pure(const Step& step) {
  Origins origins = 0;
  bool is_uniform = true;
  for (const Source& source : step.values) {
    const Value& value = read(source);
    origins |= value.origins;
    is_uniform = is_uniform && value.is_uniform(active_);
  }
  write_all(step, is_uniform, origins | kFromUnfollowed);
}

void Evaluator::shuffle(const Step& step) {
  const Value& from = read(step.values[0]);
  const Value& operand = read(step.values[1]);
  const Value& limits = read(step.values[2]);
  Value& value = result_from({&operand, &limits});
  Truth is_valid = {0, value.sampled, value.unknown, value.origins | kFromThread};
  value.origins |= from.origins;
  value.spacing |= from.spacing | operand.origins;
  value.addends = from.addends;
  LaneMask sources = 0;
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    const auto b = static_cast<int>(operand.lanes[lane] % kLanes);
    const std::uint32_t segment = limits.lanes[lane] >> 8 & 31;
    const auto first = static_cast<int>(lane & segment);
    const auto last = static_cast<int>((lane & segment) | (limits.lanes[lane] & 31 & ~segment));
    const auto own = static_cast<int>(lane);
    const int wanted =
        std::array{first | (b & static_cast<int>(~segment)), own - b, own + b, own ^ b}.at(
            step.mode);
    const bool is_inside = Shuffle{step.mode} == Shuffle::kUp ? wanted >= last : wanted <= last;
    const int source = is_inside ? wanted : own;
    is_valid.holds |= static_cast<LaneMask>(is_inside) << lane;
    value.lanes[lane] = from.lanes[source];
    value.sampled |= (from.sampled >> source & 1) << lane;
    value.unknown |= ((from.unknown | from.unset | ~active_) >> source & 1) << lane;
    sources |= (active_ >> lane & 1) << source;
  }
  const bool is_broadcast = std::has_single_bit(sources) && (is_valid.unknown & active_) == 0;
  write(step.results, 0,
        is_broadcast && (value.unknown & active_) != 0 ? sample(value.origins) : value);
  write(step.flags, 0, predicate(is_valid));
}

void Evaluator::vote(const Step& step) {
  const Truth votes = truth_of(step.predicates[0]);
  if ((votes.unknown & active_) != 0 || warp_->split_until != 0) {
    write_all(step, true, votes.origins | kFromData);
    return;
  }
  const LaneMask sampled = (votes.sampled & active_) != 0 ? kAllLanes : 0;
  Value& ballot = pool_.make(votes.holds & active_);
  ballot.sampled = sampled;
  ballot.origins = votes.origins;
  const bool holds = step.mode == 1 ? ballot.lanes[0] == active_ : ballot.lanes[0] != 0;
  write(step.results, 0, ballot);
  write(step.flags, 0, predicate({holds ? kAllLanes : 0, sampled, 0, votes.origins}));
}

void Evaluator::run(const Step& step, Warp& warp) {
  enter(warp, step.guard ? &*step.guard : nullptr);
  if (active_ == 0) return;
  writes_.clear();
  switch (step.op) {
    case Op::kOpaque:
    case Op::kUniform:
      write_all(step, step.op == Op::kUniform, step.is_data ? kFromData : kFromUnfollowed);
      break;
    case Op::kPure:
      run_pure(step);
      break;
    case Op::kMove:
      move(step);
      break;
    case Op::kSpecial: {
      Value& value = pool_.make();
      trial_.read_special(Special{step.mode}, value);
      write(step.results, 0, value);
      break;
    }
    case Op::kConstant:
      load_constant(step);
      break;
    case Op::kLoad:
      load(step);
      break;
    case Op::kAdd:
      add(step);
      break;
    case Op::kMultiply:
      multiply(step);
      break;
    case Op::kShiftAdd:
      shift_and_add(step);
      break;
    case Op::kSelect:
      write(step.results, 0,
            choose(step.predicates[0], &read(step.values[0]), &read(step.values[1])));
      if (!step.is_wide) break;
      write(step.results, 1,
            choose(step.predicates[0], &read(step.values[0].next_word()),
                   &read(step.values[1].next_word())));
      break;
    case Op::kMinMax:
    case Op::kAddMinMax:
      min_max(step);
      break;
    case Op::kToFloat:
    case Op::kReciprocal:
    case Op::kToInteger:
      convert(step);
      break;
    case Op::kCompare:
      compare(step);
      break;
    case Op::kPredicateLogic:
      for (std::size_t at = 0; at < std::min<std::size_t>(step.flags.size(), 2); ++at) {
        if (step.flags[at] == kNoSlot) continue;
        write(step.flags, at,
              predicate(by_table(static_cast<std::uint32_t>(step.values[at].number),
                                 truth_of(step.predicates[0]), truth_of(step.predicates[1]),
                                 truth_of(step.predicates[2]))));
      }
      break;
    case Op::kPackPredicates:
      pack_predicates(step);
      break;
    case Op::kUnpackPredicates:
      unpack_predicates(step);
      break;
    case Op::kShuffle:
      shuffle(step);
      break;
    case Op::kVote:
      vote(step);
      break;
    case Op::kElect:
      write(step.results, 0, sample(kFromUnfollowed));
      write(step.flags, 0, predicate({active_ & (0 - active_), 0, 0, kFromThread}));
      break;
    default:
      run_bitwise(step);
  }
  guard_ = nullptr;
  if (step.guard) {
    for (auto& [slot, value] : writes_) value = &choose(*step.guard, value, warp.registers[slot]);
  }
  for (const auto& [slot, value] : writes_) warp.registers[slot] = value;
}

}  // namespace assay::sass::lanes
