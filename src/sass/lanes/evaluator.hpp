// Evaluates one step for all the lanes of a warp.
#pragma once

#include <unordered_map>

#include "sass/lanes/trial.hpp"

namespace assay::sass::lanes {

// The lanes that may have come along one path, and their registers.
struct Warp {
  LaneMask lanes = 0;
  std::array<const Value*, kSlotCount> registers = {};

  int detours = 0;              // how many of its jumps went against the trial's samples
  Origins deciders = 0;         // the origins of the conditions of those that could go either way
  std::size_t split_until = 0;  // data split the warp, and its parts meet at this position
  std::size_t part = 0;         // two paths share this if no data has chosen between them
};

// A predicate, as masks.
struct Truth {
  LaneMask holds = 0;
  LaneMask sampled = 0;
  LaneMask unknown = 0;
  Origins origins = 0;

  [[nodiscard]] LaneMask may_hold() const { return holds | sampled | unknown; }
  [[nodiscard]] LaneMask may_fail() const { return ~holds | sampled | unknown; }
};

// Applies a truth table, in which a is 0xf0, b is 0xcc and c is 0xaa. A lane stays in doubt only if
// the doubt can change its result.
Truth by_table(std::uint32_t table, const Truth& a, const Truth& b, const Truth& c = {});

class Evaluator {
 public:
  Evaluator(const Trial& trial, Words& words, ValuePool& pool)
      : trial_(trial), words_(words), pool_(pool) {}

  void run(const Step& step, Warp& warp);

  // Makes reads see the registers as they are where this guard holds.
  void enter(Warp& warp, const Source* guard);

  // Returns the value of a source, without its sign.
  const Value& read(const Source& source);
  Truth truth_of(const Source& source);
  Truth all_of(const std::vector<Source>& sources);

  const Value& predicate(const Truth& truth);
  const Value& unknown(Origins origins);

 private:
  struct Wide {
    std::array<std::uint64_t, kLanes> lanes = {};
  };

  // These are in evaluator.cpp.
  const Value& signed_read(const Source& source);
  Value& result_from(std::initializer_list<const Value*> sources);
  Value& sample(Origins origins);
  const Value& choose(const Source& condition, const Value* a, const Value* b);
  void write(const std::vector<Slot>& slots, std::size_t at, const Value& value);
  void write_all(const Step& step, bool is_uniform, Origins origins);
  void move(const Step& step);
  void load(const Step& step);
  void load_constant(const Step& step);
  void run_pure(const Step& step);
  void shuffle(const Step& step);
  void vote(const Step& step);

  // These are in arithmetic.cpp.
  Wide term(const Source& source, bool is_wide, Value& low, Value& high);
  void write_sum(const Step& step, Wide sum, Value& low, Value& high, int carry_bit);
  void add(const Step& step);
  void multiply(const Step& step);
  void shift_and_add(const Step& step);
  void min_max(const Step& step);
  void convert(const Step& step);
  void run_bitwise(const Step& step);

  // These are in comparisons.cpp.
  Truth order_of(std::uint8_t orders, const Value& left, const Value& right, const Wide& a,
                 const Wide& b);
  Truth is_nonzero(const Value& value);
  void compare(const Step& step);
  void pack_predicates(const Step& step);
  void unpack_predicates(const Step& step);

  const Trial& trial_;
  Words& words_;
  ValuePool& pool_;
  std::unordered_map<std::int64_t, const Value*> literals_;
  std::unordered_map<std::int64_t, const Value*> constants_;
  std::uint64_t samples_made_ = 0;

  Warp* warp_ = nullptr;
  const Value* guard_ = nullptr;
  bool guard_holds_ = true;
  LaneMask active_ = 0;
  std::vector<std::pair<Slot, const Value*>> writes_;  // held back until the step has read all
};

}  // namespace assay::sass::lanes
