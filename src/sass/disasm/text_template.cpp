#include "sass/disasm/text_template.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace assay::sass {
namespace {

// A template consists of the mark, the number of blanks, a StoredBlank for each, and the text
// without the blanks.
struct StoredBlank {
  Blank blank;
  std::uint8_t text_before = 0;
};

constexpr std::size_t kTemplateHeader = 2;
constexpr std::size_t kLongestFixedText = 255;
constexpr std::size_t kMostBlanks = 16;
constexpr std::size_t kLongestBlank = 32;
static_assert(kLongestFixedText + kMostBlanks * kLongestBlank <= sizeof(TextBuffer));

char* put_text(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* put_register_number(char* out, std::uint64_t value, std::uint64_t zero_register) {
  if (value == zero_register) return put_text(out, "Z");
  return std::to_chars(out, out + 3, static_cast<std::uint8_t>(value)).ptr;
}

char* put_predicate(char* out, std::uint64_t value, bool is_uniform) {
  if ((value & 8) != 0) *out++ = '!';
  if (is_uniform) *out++ = 'U';
  *out++ = 'P';
  *out++ = "0123456T"[value & 7];
  return out;
}

char* put_unsigned(char* out, std::uint64_t value) {
  out = put_text(out, "0x");
  return std::to_chars(out, out + 16, value, 16).ptr;
}

char* put_signed(char* out, std::uint64_t value) {
  if (static_cast<std::int64_t>(value) >= 0) return put_unsigned(out, value);
  return put_unsigned(put_text(out, "-"), -value);
}

// nvdisasm uses "%.20e" from 10^9 up, and "%.20g" below.
char* put_real(char* out, double value) {
  const auto format =
      std::abs(value) >= 1e9 ? std::chars_format::scientific : std::chars_format::general;
  return std::to_chars(out, out + kLongestBlank, value, format, 20).ptr;
}

double from_half(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>((bits & 0x3ff) | (exponent > 0 ? 0x400 : 0));
  return std::ldexp((bits & 0x8000) != 0 ? -fraction : fraction, std::max(exponent, 1) - 25);
}

double from_float(std::uint64_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

char* put_blank(char* out, Blank blank, WideWord word, std::int64_t address) {
  const auto [bits, spelling] = blank;
  const std::uint64_t value = bits.read(word);
  const auto scaled = [&, bits = bits] {
    return static_cast<std::uint64_t>(bits.read_signed(word)) << (bits.unit_bits & 63);
  };
  switch (spelling) {
    case Spelling::kGuard:
    case Spelling::kUniformGuard:
      if (value == 7) return out;
      out = put_predicate(put_text(out, "@"), value, spelling == Spelling::kUniformGuard);
      return put_text(out, " ");
    case Spelling::kRegister: return put_register_number(put_text(out, "R"), value, bits.ones());
    case Spelling::kUniformRegister:
      return put_register_number(put_text(out, "UR"), value, bits.ones());
    case Spelling::kPredicate: return put_predicate(out, value, false);
    case Spelling::kUniformPredicate: return put_predicate(out, value, true);
    case Spelling::kBarrier: return put_register_number(put_text(out, "B"), value, 0xff);
    case Spelling::kUnsigned: return put_unsigned(out, value << (bits.unit_bits & 63));
    case Spelling::kSigned: return put_signed(out, scaled());
    case Spelling::kAddedUnsigned:
      return value == 0 ? out : put_unsigned(put_text(out, "+"), value);
    case Spelling::kAddedSigned: return value == 0 ? out : put_signed(put_text(out, "+"), scaled());
    case Spelling::kFloat: return put_real(out, from_float(value));
    case Spelling::kUpperHalfOfDouble: return put_real(out, std::bit_cast<double>(value << 32));
    case Spelling::kHalf: return put_real(out, from_half(value));
    case Spelling::kBfloat: return put_real(out, from_float(value << 16));
    case Spelling::kTarget:
      return put_signed(out, static_cast<std::uint64_t>(address) + kWordBytes + scaled());
    case Spelling::kReuse: return value == 0 ? out : put_text(out, ".reuse");
  }
  return out;
}

}  // namespace

std::string Blank::text_for(Word word, std::int64_t address) const {
  std::array<char, kLongestBlank> buffer = {};
  return {buffer.data(), put_blank(buffer.data(), *this, widen(word), address)};
}

std::string make_template(std::string_view text, std::vector<PlacedBlank> blanks) {
  if (text.size() > kLongestFixedText || blanks.size() > kMostBlanks) return {};
  std::ranges::sort(blanks, {}, [](const PlacedBlank& at) { return std::pair(at.begin, at.end); });
  std::string stored = {kTemplateMark, static_cast<char>(blanks.size())};
  std::string fixed;
  std::size_t done = 0;
  for (const auto& [begin, end, blank] : blanks) {
    if (begin < done) return {};
    stored += base::bytes_of(StoredBlank{blank, static_cast<std::uint8_t>(begin - done)});
    fixed += text.substr(done, begin - done);
    done = end;
  }
  return stored.append(fixed).append(text.substr(done));
}

std::string_view fill_template(std::string_view stored, Word word, std::int64_t address,
                               TextBuffer& buffer) {
  const std::size_t count = base::load<std::uint8_t>(stored, 1, "a cached template");
  const std::size_t text_at = kTemplateHeader + count * sizeof(StoredBlank);
  if (count > kMostBlanks || text_at > stored.size() || stored.size() - text_at > kLongestFixedText)
    base::fail("damaged: a cached template; run `assay cache clear`");
  std::string_view fixed = stored.substr(text_at);
  char* out = buffer.data();
  for (std::size_t at = kTemplateHeader; at < text_at; at += sizeof(StoredBlank)) {
    StoredBlank next;
    std::memcpy(&next, &stored[at], sizeof next);
    const std::string_view before = fixed.substr(0, next.text_before);
    // These pieces are a few letters long, so that a call of memcpy would cost more than the copy.
    for (const char letter : before) *out++ = letter;
    fixed.remove_prefix(before.size());
    out = put_blank(out, next.blank, widen(word), address);
  }
  return {buffer.data(), put_text(out, fixed)};
}

}  // namespace assay::sass
