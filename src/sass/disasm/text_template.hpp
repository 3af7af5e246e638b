// Holds the text of an instruction with holes, which the fields of any word of its shape fill in.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "sass/disasm/bit_field.hpp"

namespace assay::sass {

// The ways in which nvdisasm prints a field. Cached templates hold these numbers.
enum class Spelling : std::uint8_t {
  kGuard,  // "@!P0 ", or nothing for PT
  kUniformGuard,
  kRegister,
  kUniformRegister,
  kNarrowUniformRegister,  // before sm_100, 63 is URZ
  kPredicate,
  kUniformPredicate,
  kBarrier,
  kReuse,  // the last whose field has at most 8 bits
  kUnsigned,
  kSigned,
  kAddedUnsigned,  // "+0x10", or nothing for 0
  kAddedSigned,
  kFloat,
  kUpperHalfOfDouble,
  kHalf,
  kBfloat,
  kTarget,
};

struct Blank {
  BitField bits;
  Spelling spelling = {};

  [[nodiscard]] std::string text_for(Word word, std::int64_t address) const;
};

// A blank that takes the place of [begin, end) in a text.
struct PlacedBlank {
  std::size_t begin = 0;
  std::size_t end = 0;
  Blank blank;
};

// Returns the template, or an empty text if blanks overlap or the text is too long.
std::string make_template(std::string_view text, std::vector<PlacedBlank> blanks);

constexpr char kTemplateMark = '\2';
inline bool is_template(std::string_view text) { return text.starts_with(kTemplateMark); }

using TextBuffer = std::array<char, 832>;

// Returns the text of `word` at `address`. The result points into `buffer`.
std::string_view fill_template(std::string_view stored, Word word, std::int64_t address,
                               TextBuffer& buffer);

}  // namespace assay::sass
