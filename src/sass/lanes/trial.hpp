// Makes up all that the code leaves open for one warp: its place in the grid, the kernel's
// parameters, and how comparisons of them turn out. A cost is certain only if all trials agree.
#pragma once

#include <map>

#include "sass/lanes/step.hpp"
#include "sass/lanes/value.hpp"

namespace assay::sass::lanes {

// Numbers the words of constant memory that a function reads, and knows which are pointers.
class Words {
 public:
  explicit Words(const Code& code);

  // Returns the bit that stands for a word in Origins, or 0 once they have run out.
  Origins origin_of(int bank, std::int64_t offset);

  // Returns the pairs of words that are added, unscaled, to the halves of a 64-bit address.
  [[nodiscard]] Origins bases_in(Origins low_addends, Origins high_addends) const;

  // Notes that an address has these bases. If there is just one, it must be a pointer.
  void learn_from(Origins bases);
  [[nodiscard]] Origins pointers() const { return pointers_; }

  // Whether one of these words is a pointer that the host gave, which can only be global.
  [[nodiscard]] bool has_global_pointer(Origins bases) const;

  // Returns the offsets among the kernel's parameters of the words that are no pointers.
  [[nodiscard]] std::vector<std::uint32_t> parameters_in(Origins origins) const;

  // Whether the word is the upper half of a 64-bit parameter.
  [[nodiscard]] bool is_upper_half(std::int64_t offset) const;

  std::int64_t shapes_start = 0;  // where bank 0 holds the shapes of the block and the grid
  std::int64_t parameters_start = 0;
  std::array<bool, 3> was_block_size_read = {};  // by axis

 private:
  const Code& code_;
  std::map<std::pair<int, std::int64_t>, Origins> origins_;
  Origins pointers_ = 0;
};

struct Trial {
  enum class Integers : std::uint8_t { kRound, kZero, kOne, kOdd, kAny };
  // Comparisons of samples are computed, all made to give one order, or each given a random one.
  enum class Orders : std::uint8_t {
    kComputed = 0,
    kAllLess = 1,
    kAllEqual = 2,
    kAllGreater = 4,
    kRandom = 8
  };
  enum class Loops : std::uint8_t { kShort, kLongInner, kLongOuter, kToTheirEnds };

  Integers integers = Integers::kAny;
  Orders orders = Orders::kComputed;
  Loops loops = Loops::kShort;
  std::uint32_t seed = 0;
  std::uint32_t warp = 0;
  binary::Shape block = {};

  // Returns the trial with this number. The first kPlanned are each there for a purpose.
  static Trial numbered(std::uint32_t number, binary::Shape block, std::uint32_t warp);
  static constexpr std::uint32_t kPlanned = 12;

  // A second round shows what the first adds to each address, so a third of the trials need one.
  [[nodiscard]] int fewest_rounds() const { return seed % 3 == 2 ? 2 : 1; }

  [[nodiscard]] LaneMask lanes() const;
  [[nodiscard]] std::uint32_t random(std::uint64_t key) const;
  [[nodiscard]] std::uint32_t integer(std::uint64_t key) const;

  void read_special(Special special, Value& value) const;
  void read_constant(Words& words, int bank, std::int64_t offset, Value& value) const;
};

}  // namespace assay::sass::lanes
