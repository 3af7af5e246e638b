// Holds what a register contains in each lane of a warp during one trial, and how sure that is.
#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "code/traffic.hpp"

namespace assay::sass::lanes {

using code::kLanes;
using code::LaneMask;
using code::LaneWords;

constexpr LaneMask kAllLanes = ~0U;

// A set of the things that a value can come from: those named here, and words of parameters.
__extension__ using Origins = unsigned __int128;
constexpr Origins kFromThread = 1;
constexpr Origins kFromBlock = 2;
constexpr Origins kFromData = 4;
constexpr Origins kFromUnfollowed = 8;
// Among addends, this marks a value that was chosen from sums of different words.
constexpr Origins kChosenAddends = kFromUnfollowed;
constexpr int kFirstWordBit = 4;
constexpr int kOriginBits = 128;

// A lane is exact, or it is in one of the three masks. A predicate's lanes hold 0 or 1.
struct Value {
  LaneWords lanes = {};
  LaneMask sampled = 0;  // one of many possible values, such as a parameter could give
  LaneMask unknown = 0;  // no value: each lane could hold anything
  LaneMask unset = 0;    // never written, so no real path reads it

  Origins origins = 0;
  Origins spacing = 0;  // the origins that decide the differences between lanes
  Origins addends = 0;  // the words that are in it as plain terms of a sum

  // A value that an undecided predicate chose is `if_true` or `if_false` wherever that is decided.
  const Value* chooser = nullptr;
  const Value* if_true = nullptr;
  const Value* if_false = nullptr;
  mutable bool has_chosen = false;  // whether it is the chooser of any value

  // Takes on the doubts and the origins of a value that this one is computed from.
  void inherit(const Value& other) {
    sampled |= other.sampled;
    unknown |= other.unknown;
    unset |= other.unset;
    origins |= other.origins;
    spacing |= other.spacing;
  }

  [[nodiscard]] const Value* given(const Value* predicate, bool holds) const {
    if (chooser != predicate) return this;
    return holds ? if_true : if_false;
  }

  [[nodiscard]] LaneMask differs_from(std::uint32_t word) const;
  [[nodiscard]] bool is_uniform(LaneMask active) const {
    return ((unknown | differs_from(lanes[std::countr_zero(active)])) & active) == 0;
  }
};

// Returns the mask of the lanes for which holds(lane) is true. The compiler vectorises this form.
template <class Test>
LaneMask lanes_where(const Test& holds) {
  static constexpr auto kBits = [] {
    LaneWords bits = {};
    for (int lane = 0; lane < kLanes; ++lane) bits.at(lane) = 1U << lane;
    return bits;
  }();
  LaneMask mask = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    mask |= kBits[lane] & (0U - static_cast<LaneMask>(holds(lane)));
  return mask;
}

inline LaneMask Value::differs_from(std::uint32_t word) const {
  return lanes_where([&](int lane) { return lanes[lane] != word; });
}

// Owns the values of one trial, which never change once they are made.
class ValuePool {
 public:
  Value& make() {
    if (used_ == chunks_.size() * kChunk) chunks_.push_back(std::make_unique<Chunk>());
    Value& value = (*chunks_[used_ / kChunk])[used_ % kChunk];
    ++used_;
    return value = {};
  }

  Value& make(std::uint32_t word) {
    Value& value = make();
    value.lanes.fill(word);
    return value;
  }

  [[nodiscard]] std::size_t size() const { return used_; }
  void clear() { used_ = 0; }

 private:
  static constexpr std::size_t kChunk = 256;
  using Chunk = std::array<Value, kChunk>;

  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::size_t used_ = 0;
};

// Returns a value that is `a` in the lanes of `from_a`, and `b` in the others. The choice is only a
// sample in the lanes of `sampled`, and is not known in those of `unknown`.
Value& blend(ValuePool& pool, const Value& a, const Value& b, LaneMask from_a, LaneMask sampled,
             LaneMask unknown);

}  // namespace assay::sass::lanes
