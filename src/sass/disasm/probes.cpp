#include "sass/disasm/probes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sass/disasm/relative_text.hpp"
#include "sass/disasm/text_template.hpp"

namespace assay::sass {
namespace {

// The first probe holds each field's sample, and one more for each reuse flag shows where that is
// printed. They give the template. Then each trial sets all fields to values at their extremes, or
// where a spelling changes.
constexpr std::size_t kTrials = 8;
using TrialValues = std::array<std::uint64_t, kTrials>;

// `place` counts the fields of the same kind before this one.
TrialValues trial_values(const Field& field, std::size_t place) {
  const std::uint64_t ones = field.bits.ones();
  const std::uint64_t top = field.bits.top_bit();
  const std::uint64_t sample = field.sample;
  switch (field.kind) {
    case FieldKind::kGuard:
      return {7, 15, 0, 8, 1, 10, 4, 11};
    case FieldKind::kPredicate:
    case FieldKind::kCondition:
      return {0, 14, 8 + sample, 6 - sample, 1, 10, 3 + 8 * (place % 2), 13 - sample};
    case FieldKind::kRegister:
    case FieldKind::kUniformRegister: {
      // All are equal, all are zero registers, and then each is the only zero register.
      TrialValues values = {0, ones - 1, ones, ~sample, 1 + place, 9 + place, 64 - 4 * place, top};
      values.at(4 + place % 4) = ones;
      return values;
    }
    // The pairs lie on both sides of 10^9, in either format.
    case FieldKind::kFloat:
      return {0x3f800000, 1, 0, 0xb8d1b717, 0xce6e6b27, 0x4e6e6b28, 0x41cdcd64, 0xc1cdcd65};
    case FieldKind::kHalf:
      return {0x3c00, 1, 0, 0x8001, 0xce6e, 0x4e6f, 0x7bff, 0x3f80 * place};
    case FieldKind::kTarget:
      return {0, ones, 4, ones - 3, 1 << 28, -(1ULL << 28), ~sample, 0x100};
    case FieldKind::kReuse: {
      TrialValues values = {};
      for (std::size_t trial = 0; trial < kTrials; ++trial) values.at(trial) = trial >> place;
      return values;
    }
    default:
      return {1, ones, 0, top, top - 1, ~sample, 0x10, 0xff};
  }
}

std::vector<Spelling> spellings_of(const Field& field) {
  using enum Spelling;
  switch (field.kind) {
    case FieldKind::kGuard:
      return {kGuard, kUniformGuard};
    case FieldKind::kRegister:
      return {kRegister};
    case FieldKind::kUniformRegister:
      return {field.bits.width < 8 ? kNarrowUniformRegister : kUniformRegister};
    case FieldKind::kPredicate:
    case FieldKind::kCondition:
      return {kPredicate, kUniformPredicate};
    case FieldKind::kBarrier:
      return {kBarrier};
    case FieldKind::kOffset:
      return {kAddedSigned, kAddedUnsigned, kSigned, kUnsigned};
    case FieldKind::kFloat:
      return {kFloat, kUpperHalfOfDouble};
    case FieldKind::kHalf:
      return {kHalf, kBfloat};
    case FieldKind::kTarget:
      return {kTarget, kSigned};
    default:
      return {kSigned, kUnsigned};
  }
}

std::vector<Field> free_fields_of(const Layouts& layouts, Word word) {
  std::vector<Field> fields = layouts.fields_of(word);
  std::erase_if(fields, [&](const Field& field) { return field.is_special_in(widen(word)); });
  return fields;
}

WideWord with_field(WideWord word, const Field& field, std::uint64_t value) {
  if (field.kind == FieldKind::kReuse && (value & 1) != 0) word = ready_for_reuse(word);
  return field.bits.with(word, value);
}

// Returns where `part` stands in `text`, if it does so exactly once as a whole word.
std::optional<std::size_t> only_place_of(std::string_view part, std::string_view text) {
  const auto joins = [&](std::size_t at) {
    return at > 0 && at < text.size() && base::is_word(text[at - 1]) && base::is_word(text[at]);
  };
  std::optional<std::size_t> found;
  for (std::size_t at = text.find(part); at != std::string_view::npos;
       at = text.find(part, at + 1)) {
    if (joins(at) || joins(at + part.size())) continue;
    if (found) return std::nullopt;
    found = at;
  }
  return found;
}

std::optional<PlacedBlank> find_field(const Field& field, Word word, std::int64_t address,
                                      std::string_view text) {
  for (const Spelling spelling : spellings_of(field)) {
    const Blank blank = {field.bits, spelling};
    const std::string part = blank.text_for(word, address);
    if (const auto at = only_place_of(part, text)) return {{*at, *at + part.size(), blank}};
  }
  return std::nullopt;
}

std::optional<PlacedBlank> find_reuse(const Field& field, std::string_view without,
                                      std::string_view with) {
  constexpr std::string_view kFlag = ".reuse";
  for (std::size_t at = with.find(kFlag); at != std::string_view::npos;
       at = with.find(kFlag, at + 1)) {
    if (std::string(with).erase(at, kFlag.size()) == without)
      return {{at, at, {field.bits, Spelling::kReuse}}};
  }
  return std::nullopt;
}

// Each text is read at an address of its own, so that a target is never taken for a constant.
std::int64_t address_of_probe(std::size_t index) {
  return static_cast<std::int64_t>(0x50000 + index * kWordBytes);
}

}  // namespace

std::vector<Word> probes_for(const Layouts& layouts, Word example) {
  const std::vector<Field> fields = free_fields_of(layouts, example);
  WideWord first = widen(example);
  for (const Field& field : fields) first = field.bits.with(first, field.sample);
  std::vector<Word> probes = {narrow(first)};
  std::array<WideWord, kTrials> trials = {};
  trials.fill(first);
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    if (field->kind == FieldKind::kReuse) probes.push_back(narrow(with_field(first, *field, 1)));
    const auto place = std::ranges::count(fields.begin(), field, field->kind, &Field::kind);
    const TrialValues values = trial_values(*field, static_cast<std::size_t>(place));
    for (std::size_t trial = 0; trial < kTrials; ++trial) {
      const WideWord changed = with_field(trials.at(trial), *field, values.at(trial));
      if (!field->is_special_in(changed)) trials.at(trial) = changed;
    }
  }
  for (const WideWord trial : trials) probes.push_back(narrow(trial));
  return probes;
}

std::string confirmed_template(const Layouts& layouts, std::span<const Word> words,
                               std::span<const std::string> texts) {
  if (std::ranges::any_of(texts, &std::string::empty)) return {};
  std::string scratch;
  const std::string first(text_at(texts.front(), address_of_probe(0), scratch));
  std::vector<PlacedBlank> blanks;
  std::size_t reuse_probe = 0;
  for (const Field& field : free_fields_of(layouts, words.front())) {
    const bool is_reuse = field.kind == FieldKind::kReuse;
    const auto blank = is_reuse ? find_reuse(field, first, texts[++reuse_probe])
                                : find_field(field, words.front(), address_of_probe(0), first);
    if (blank) blanks.push_back(*blank);
    if (!blank && !is_reuse && !field.may_be_hidden) return {};
  }

  std::string stored = make_template(first, std::move(blanks));
  TextBuffer buffer;
  for (std::size_t index = 0; !stored.empty() && index < words.size(); ++index) {
    const std::int64_t address = address_of_probe(index);
    if (fill_template(stored, words[index], address, buffer) !=
        text_at(texts[index], address, scratch))
      return {};
  }
  return stored;
}

}  // namespace assay::sass
