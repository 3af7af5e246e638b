#include "sass/disasm/layouts.hpp"

#include <algorithm>
#include <bit>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace assay::sass {
namespace {

// The layouts were tested on these. A later architecture may have other special values.
constexpr int kFirstWithLayouts = 70;
constexpr int kLastWithLayouts = 121;

struct LayoutRow {
  std::string_view opcodes;
  std::string_view fields;
  int first_arch = kFirstWithLayouts;
  int last_arch = kLastWithLayouts;
};

constexpr auto kLayoutRows = std::to_array<LayoutRow>({
#include "sass/disasm/layouts.inc"
});

constexpr std::uint8_t kFirstReuseBit = 122;
constexpr unsigned kFormShift = 9;

// Without the yield bit, the reuse bits mean something else.
bool has_other_use_of_reuse_bits(WideWord word) {
  const Word halves = narrow(word);
  return halves.high >> (kFirstReuseBit - 64) != 0 && !control_code(halves).yield_bit;
}

bool is_zero_register_at(WideWord word, int bit) {
  return static_cast<std::uint8_t>(word >> bit) == 0xff;
}

bool can_be_special(const Field& field) {
  return field.zero_register_is_special ||
         !base::contains("GRUBI", std::string(1, static_cast<char>(field.kind)));
}

std::uint8_t usual_width(FieldKind kind, int arch) {
  switch (kind) {
    case FieldKind::kRegister:
      return 8;
    case FieldKind::kUniformRegister:
      return arch < 100 ? 6 : 8;
    case FieldKind::kPredicate:
      return 3;
    case FieldKind::kGuard:
    case FieldKind::kCondition:
    case FieldKind::kBarrier:
      return 4;
    case FieldKind::kHalf:
      return 16;
    case FieldKind::kTarget:
      return arch < 90 ? 48 : 56;
    case FieldKind::kReuse:
      return 1;
    default:
      return 32;
  }
}

// Turns the fields of a row into those of one opcode.
class FieldReader {
 public:
  FieldReader(unsigned opcode, int arch) : form_(opcode >> kFormShift & 7), arch_(arch) {}

  std::vector<Field> read(std::string_view fields) && {
    add(FieldKind::kGuard, 12);
    while (!fields.empty()) read_one(base::take_until(fields, ' '));
    return std::move(fields_);
  }

 private:
  void read_one(std::string_view name) {
    const char letter = name.front();
    name.remove_prefix(1);
    if (letter == 's' || letter == 'u') {
      add_source(FieldKind{name.front()}, letter == 'u');
    } else if (base::is_lower(letter)) {
      add_reuse(letter);
    } else {
      const std::string_view marks = name.substr(std::min(name.find_first_of("!?"), name.size()));
      name.remove_suffix(marks.size());
      const std::int64_t first = base::parse_integer(base::take_until(name, ':')).value_or(0);
      Field& field = add(FieldKind{letter}, first, base::parse_integer(name));
      field.zero_register_is_special = marks.starts_with('!');
      field.may_be_hidden = marks.ends_with('?');
    }
  }

  void add_source(FieldKind immediate, bool is_uniform) {
    if (form_ == 2 || form_ == 4) {
      add(immediate, 32);
      if (immediate == FieldKind::kHalf) add(immediate, 48);
    } else if (form_ == 3 || form_ == 5) {
      add(FieldKind::kInteger, 40, 14).bits.unit_bits = 2;
    } else {
      add(form_ == 1 && !is_uniform ? FieldKind::kRegister : FieldKind::kUniformRegister, 32);
    }
  }

  void add_reuse(char slot) {
    const bool lacks_c = form_ == 2 || form_ == 3 || form_ == 7;
    const bool lacks_b = form_ != 1 && !lacks_c;
    if ((slot == 'b' && lacks_b) || (slot == 'c' && lacks_c)) return;
    add(FieldKind::kReuse, kFirstReuseBit + slot - 'a');
  }

  Field& add(FieldKind kind, std::int64_t first, std::optional<std::int64_t> width = {}) {
    BitField bits = {static_cast<std::uint8_t>(first),
                     static_cast<std::uint8_t>(width.value_or(usual_width(kind, arch_)))};
    if (kind == FieldKind::kTarget) {
      bits.unit_bits = 2;
      bits.is_split = !width && arch_ >= 90 ? 1 : 0;
    }
    return fields_.emplace_back(
        Field{.kind = kind, .bits = bits, .sample = sample_for(kind, bits) & bits.ones()});
  }

  // No two samples of an opcode read alike. Those of numbers have their top bit set, which shows
  // whether they have a sign.
  std::uint64_t sample_for(FieldKind kind, BitField bits) {
    const std::uint64_t place = fields_.size();
    switch (kind) {
      case FieldKind::kGuard:
        return 6;
      case FieldKind::kPredicate:
      case FieldKind::kCondition:
        return predicates_++;
      case FieldKind::kRegister:
        return 170 + 7 * place;
      case FieldKind::kUniformRegister:
        return 40 + 3 * place;
      case FieldKind::kFloat:
        return 0xd1234567;
      case FieldKind::kHalf:
        return 0xc123 + 0x111 * place;
      case FieldKind::kTarget:
        return -std::uint64_t{0x1234};
      case FieldKind::kReuse:
        return 0;
      default:
        return bits.top_bit() | (0x1357'9bdf'1357'9bd3 + 2 * place);
    }
  }

  unsigned form_;
  int arch_;
  std::uint64_t predicates_ = 0;
  std::vector<Field> fields_;
};

}  // namespace

bool Field::is_special_in(WideWord word) const {
  constexpr std::int64_t kFarthestJump = 1 << 28;
  const std::uint64_t value = bits.read(word);
  switch (kind) {
    // The text omits a predicate that has its default value.
    case FieldKind::kPredicate:
    case FieldKind::kCondition:
      return (value & 7) == 7;
    // These make it IMAD.MOV, IMAD.IADD or IMAD.SHL, though 0x10000 does not.
    case FieldKind::kFactor:
      return value <= 1 || (std::has_single_bit(value) && is_zero_register_at(word, 64));
    case FieldKind::kOffset:
      return value == 0 && is_zero_register_at(word, 24);
    // Minus zero, infinities and NaNs have spellings of their own. The masks cover both formats.
    case FieldKind::kFloat:
      return value == 0x80000000 || (~value & 0x7f800000) == 0;
    case FieldKind::kHalf:
      return value == 0x8000 || (~value & 0x7c00) == 0;
    case FieldKind::kTarget:
      return std::abs(bits.read_signed(word)) > kFarthestJump;
    case FieldKind::kReuse:
      return has_other_use_of_reuse_bits(word);
    default:
      return zero_register_is_special && value == bits.ones();
  }
}

Layouts::Layouts(binary::Architecture arch) : layouts_(1) {
  for (const LayoutRow& row : kLayoutRows) {
    if (arch.number < row.first_arch || arch.number > row.last_arch) continue;
    for (std::string_view name : base::split(row.opcodes)) {
      const bool has_forms = base::consume(name, "*");
      const auto opcode = static_cast<unsigned>(base::parse_hex(name).value_or(0));
      if (!has_forms) add(opcode, FieldReader(opcode, arch.number).read(row.fields));
      for (unsigned form = 1; has_forms && form < 8; ++form) {
        const unsigned formed = opcode | form << kFormShift;
        add(formed, FieldReader(formed, arch.number).read(row.fields));
        by_opcode_[formed | 0x1000] = by_opcode_[formed];
      }
    }
  }
}

void Layouts::add(unsigned opcode, std::vector<Field> fields) {
  by_opcode_[opcode] = static_cast<std::uint16_t>(layouts_.size());
  Layout& layout = layouts_.emplace_back();
  for (const Field& field : fields) {
    const Samples samples = {field.bits.placed(field.bits.ones()), field.bits.placed(field.sample)};
    if (field.kind == FieldKind::kReuse) {
      layout.reuse_mask |= samples.mask;
    } else if (can_be_special(field)) {
      layout.others.emplace_back(field, samples);
    } else {
      layout.never_special.mask |= samples.mask;
      layout.never_special.values |= samples.values;
    }
  }
  layout.fields = std::move(fields);
}

std::uint64_t Layouts::fingerprint() {
  std::uint64_t hash = 0;
  for (const auto& [opcodes, fields, first, last] : kLayoutRows) {
    hash =
        base::hash(fields, base::hash(opcodes, hash + static_cast<unsigned>(first << 16 | last)));
  }
  return hash;
}

Word Layouts::key_of(Word word) const {
  const Layout& layout = of(word);
  if (layout.fields.empty()) return text_key(word);
  const WideWord wide = widen(word);
  Samples free = layout.never_special;
  if (!has_other_use_of_reuse_bits(wide)) free.mask |= layout.reuse_mask;
  for (const auto& [field, samples] : layout.others) {
    if (field.is_special_in(wide)) continue;
    free.mask |= samples.mask;
    free.values |= samples.values;
  }
  Word key = text_key(narrow((wide & ~free.mask) | free.values));
  key.high |= kShapeMark;
  return key;
}

}  // namespace assay::sass
