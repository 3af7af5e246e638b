// Reads and writes a number within the 128 bits of an instruction.
#pragma once

#include <cstdint>

#include "sass/isa/word.hpp"

namespace assay::sass {

__extension__ using WideWord = unsigned __int128;

constexpr WideWord widen(Word word) { return WideWord{word.high} << 64 | word.low; }
constexpr Word narrow(WideWord wide) {
  return {static_cast<std::uint64_t>(wide), static_cast<std::uint64_t>(wide >> 64)};
}

// Cached templates hold these bytes, so every value of them must be safe to use.
struct BitField {
  std::uint8_t first = 0;
  std::uint8_t width = 0;      // of the whole number
  std::uint8_t is_split = 0;   // from sm_90, a jump keeps its lowest byte apart, at bit 16
  std::uint8_t unit_bits = 0;  // the text shows the number shifted left by so many bits

  [[nodiscard]] constexpr std::uint64_t ones() const { return ~std::uint64_t{0} >> spare_bits(); }
  [[nodiscard]] constexpr std::uint64_t top_bit() const { return ones() ^ ones() >> 1; }

  [[nodiscard]] constexpr std::uint64_t read(WideWord word) const {
    const auto bits = static_cast<std::uint64_t>(word >> (first & 127));
    if (is_split == 0) return bits & ones();
    return (bits << 8 | static_cast<std::uint8_t>(word >> kLowByteAt)) & ones();
  }

  [[nodiscard]] constexpr std::int64_t read_signed(WideWord word) const {
    return static_cast<std::int64_t>(read(word) << spare_bits()) >> spare_bits();
  }

  // Returns a word that holds only this number.
  [[nodiscard]] constexpr WideWord placed(std::uint64_t value) const {
    value &= ones();
    if (is_split == 0) return WideWord{value} << first;
    return WideWord{value >> 8} << first | WideWord{value & 0xff} << kLowByteAt;
  }

  [[nodiscard]] constexpr WideWord with(WideWord word, std::uint64_t value) const {
    return (word & ~placed(ones())) | placed(value);
  }

 private:
  static constexpr int kLowByteAt = 16;

  [[nodiscard]] constexpr int spare_bits() const { return (64 - width) & 63; }
};

}  // namespace assay::sass
