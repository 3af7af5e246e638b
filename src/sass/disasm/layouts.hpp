// Says which bits of an instruction may be registers and constants. Words that differ only in those
// have one *shape*. A layout is only a guess: probes.hpp confirms it for each shape.
#pragma once

#include <array>
#include <vector>

#include "binary/architecture.hpp"
#include "sass/disasm/bit_field.hpp"

namespace assay::sass {

// Each kind is the letter that stands for it in layouts.inc.
enum class FieldKind : char {
  kGuard = 'G',
  kRegister = 'R',
  kUniformRegister = 'U',
  kPredicate = 'P',
  kCondition = 'C',  // a predicate with its negation
  kBarrier = 'B',
  kInteger = 'I',
  kFactor = 'M',  // of IMAD
  kOffset = 'O',  // added to the register at bit 24
  kFloat = 'F',   // a float, or the upper half of a double
  kHalf = 'H',
  kTarget = 'T',
  kReuse = 'X',
};

struct Field {
  FieldKind kind = FieldKind::kGuard;
  BitField bits;
  bool zero_register_is_special = false;
  bool may_be_hidden = false;  // the text need not show it
  std::uint64_t sample = 0;    // a value that is easy to find in the text

  // Whether the field's value in this word may change more of the text than the field itself. Such
  // a value is part of the shape.
  [[nodiscard]] bool is_special_in(WideWord word) const;
};

class Layouts {
 public:
  explicit Layouts(binary::Architecture arch);

  // Changes with the table of layouts, since that decides what the shapes in a cache mean.
  static std::uint64_t fingerprint();

  // Returns bits 0 to 11, with bit 91 above them.
  static std::size_t opcode_bits(Word word) {
    return (word.low & 0xfff) | (word.high >> 15 & 0x1000);
  }

  // Returns the fields of this word's opcode, or none if it has no layout.
  [[nodiscard]] const std::vector<Field>& fields_of(Word word) const { return of(word).fields; }

  // Returns the key of the word's shape, which is never a text key. A word without a layout has no
  // shape, and then this returns its text key.
  [[nodiscard]] Word key_of(Word word) const;
  static bool is_shape(Word key) { return (key.high & kShapeMark) != 0; }

 private:
  static constexpr std::uint64_t kShapeMark = kScheduling & -kScheduling;

  struct Samples {
    WideWord mask = 0;
    WideWord values = 0;
  };
  struct Layout {
    std::vector<Field> fields;
    Samples never_special;
    WideWord reuse_mask = 0;
    std::vector<std::pair<Field, Samples>> others;
  };

  [[nodiscard]] const Layout& of(Word word) const {
    return layouts_[by_opcode_[opcode_bits(word)]];
  }
  void add(unsigned opcode, std::vector<Field> fields);

  std::vector<Layout> layouts_;  // the first is empty
  std::array<std::uint16_t, 0x2000> by_opcode_ = {};
};

}  // namespace assay::sass
