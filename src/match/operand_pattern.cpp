#include "match/operand_pattern.hpp"

#include <algorithm>
#include <cmath>

#include "amd/isa/syntax.hpp"
#include "base/error.hpp"
#include "match/dialect.hpp"

namespace assay::match {

using code::OperandKind;

namespace {

std::optional<code::Register> register_of_any_vendor(std::string_view name) {
  const auto reg = code::Register::parse(name);
  return reg ? reg : code::Register::parse(name, binary::Isa::kAmd);
}

bool has_all(std::string_view present, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(
      wanted, [&](const std::string& suffix) { return base::has_item(present, suffix, '.'); });
}

// nvdisasm prints the same 32 bits as -0x1 in one opcode and as 0xffffffff in another.
bool same_bits(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kWrap = std::int64_t{1} << 32;
  const auto [low, high] = std::minmax(a, b);
  return low == high || (low < 0 && low >= -kWrap / 2 && high == low + kWrap);
}

// A pattern may give 0.1 for the float that prints as 0.10000000149011611938.
bool same_real(double wanted, double actual) {
  if (std::isnan(wanted)) return std::isnan(actual);
  const bool fits_float = std::abs(wanted) <= std::numeric_limits<float>::max();
  return wanted == actual || (fits_float && static_cast<float>(wanted) == actual);
}

bool is_operand_word(const code::InstructionSet& set, std::string_view word) {
  return std::ranges::count(set.vocabulary().operand_words(), word) > 0;
}

// A word that no set knows may be any set's, and is accepted only if the code holds it.
bool is_foreign_word(const code::InstructionSet& set, std::string_view word) {
  return !is_operand_word(set, word) && std::ranges::any_of(dialects(), [&](const Dialect* other) {
    return is_operand_word(other->set, word);
  });
}

}  // namespace

OperandPattern::Term OperandPattern::parse_term(std::string_view text) {
  Term term;
  if (const code::Operand number = code::parse_operand(text);
      number.kind == OperandKind::kInteger || number.kind == OperandKind::kFloat) {
    term.kind = Term::Kind::kNumber;
    term.integer = base::parse_integer(text);
    if (number.kind == OperandKind::kFloat) term.real = number.real;
    return term;
  }
  const std::string_view whole = text;
  const bool is_variable = base::consume(text, "$");
  const bool is_ptx_name = !is_variable && base::consume(text, "%");
  // Intel's operands end in their type, as in r4:df.
  const std::string_view type = text.substr(std::min(text.find(':'), text.size()));
  text.remove_suffix(type.size());
  term.name = base::take_until(text, '.');
  for (const std::string_view suffix : base::split(text, '.')) term.suffixes.emplace_back(suffix);
  const auto is_word = [](const std::string& word) {
    return !word.empty() && std::ranges::all_of(word, base::is_word);
  };
  if (!is_word(term.name) || !std::ranges::all_of(term.suffixes, is_word) || whole.ends_with('.') ||
      (!type.empty() && !is_word(std::string(type.substr(1))))) {
    base::fail("cannot read '{}' as an operand", whole);
  }
  if (!type.empty()) term.suffixes.emplace_back(type);
  if (is_ptx_name) {
    term.name.insert(0, "%");
    const bool is_special = std::ranges::any_of(dialects(), [&](const Dialect* dialect) {
      return is_operand_word(dialect->set, term.name);
    });
    term.kind = is_special ? Term::Kind::kName : Term::Kind::kVirtual;
  } else if (is_variable) {
    term.kind = Term::Kind::kVariable;
  } else if (const auto reg = register_of_any_vendor(term.name)) {
    term.kind = Term::Kind::kRegister;
    term.reg = *reg;
  } else if (const auto* file =
                 std::ranges::find(code::kRegisterFiles, term.name.substr(0, term.name.size() - 1),
                                   &code::RegisterFile::prefix);
             term.name.ends_with('_') && file != code::kRegisterFiles.end()) {
    term.kind = Term::Kind::kClass;
    term.reg.kind = file->kind;
  } else if (term.name == "in") {
    term.kind = Term::Kind::kInlet;
  } else if (term.name == "imm") {
    term.kind = Term::Kind::kNumber;
  } else if (term.name != "_") {
    term.kind = Term::Kind::kName;
  }
  return term;
}

OperandPattern::OperandPattern(std::string_view text) : text_(text) {
  std::erase(text_, ' ');
  if (text_.starts_with('{') && text_.ends_with('}')) {
    for (const std::string_view element :
         base::split(std::string_view(text_).substr(1, text_.size() - 2), ',')) {
      if (elements_.emplace_back(element).is_inlet())
        base::fail("'in' stands for a whole vector, and not for a part of '{}'", text_);
    }
    if (elements_.empty()) base::fail("'{}' is an empty vector", text_);
    return;
  }
  std::string plain = text_;
  std::erase(plain, '|');
  std::string_view rest = plain;
  const OperandKind kind =
      base::contains(rest, "[") ? OperandKind::kName : code::parse_operand(rest).kind;
  if (kind != OperandKind::kInteger && kind != OperandKind::kFloat) {
    decoration_.negated = base::consume(rest, "-");
    decoration_.inverted = base::consume(rest, "~") || base::consume(rest, "!");
    decoration_.absolute = plain.size() != text_.size();
  }
  if (const auto range = amd::parse_registers(rest); range && range->count > 1) {
    term_ = {.kind = Term::Kind::kRegister, .reg = range->reg, .count = range->count};
  } else if (base::contains(rest, "[")) {
    parse_brackets(rest);
  } else {
    term_ = parse_term(rest);
  }
}

void OperandPattern::parse_brackets(std::string_view text) {
  const std::string_view name = base::take_until(text, '[');
  const auto take_inside = [&] {
    if (!base::contains(text, "]")) base::fail("'{}' lacks a closing bracket", text_);
    return base::take_until(text, ']');
  };
  std::string_view inside = take_inside();
  if (base::consume(text, "[")) {
    outer_ = parse_term(inside);
    inside = take_inside();
  }
  if (!text.empty() && !text.starts_with('.')) base::fail("cannot read '{}' as an operand", text_);
  term_ = parse_term(fmt::format("{}{}", name.empty() ? "_" : name, text));
  for (const std::string_view addend : base::split(inside, '+')) sum_.push_back(parse_term(addend));
  if (sum_.empty()) base::fail("'{}' has empty brackets; [_] is any address", text_);
  if ((name == "c" || name == "cx") && !outer_) {
    base::fail("'{}' needs a bank and an offset, like c[0x0][_]", text_);
  }
  if (name == "c" && outer_ && outer_->kind != Term::Kind::kAny &&
      outer_->kind != Term::Kind::kNumber) {
    base::fail("the bank of '{}' must be a number or _", text_);
  }
  for (const Term& term : sum_) {
    if (term.kind == Term::Kind::kNumber && &term != &sum_.back())
      base::fail("the offset must come last in '{}'", text_);
    if (term.kind == Term::Kind::kName || term.kind == Term::Kind::kInlet)
      base::fail("'{}' is not a register or a number", term.name);
  }
}

bool OperandPattern::accepts(const Term& term, const code::RegisterUse& use, Outcome& outcome) {
  if (!has_all(use.suffixes, term.suffixes)) return false;
  if (term.kind == Term::Kind::kVariable) outcome.capture(term.name, use.reg);
  return term.kind == Term::Kind::kAny || term.kind == Term::Kind::kVariable ||
         (term.kind == Term::Kind::kRegister && term.reg == use.reg &&
          (term.count == 0 || term.count == use.count)) ||
         (term.kind == Term::Kind::kVirtual && term.name == use.reg.spelling) ||
         (term.kind == Term::Kind::kClass && term.reg.kind == use.reg.kind);
}

bool OperandPattern::accepts_value(const code::Operand& operand, Outcome& outcome) const {
  switch (term_.kind) {
    case Term::Kind::kAny:
      return has_all(operand.suffixes, term_.suffixes);
    case Term::Kind::kInlet:
      outcome.expect_flow_into(operand);
      return has_all(operand.suffixes, term_.suffixes);
    case Term::Kind::kNumber:
      if (term_.name == "imm")
        return (operand.kind == OperandKind::kInteger || operand.kind == OperandKind::kFloat) &&
               has_all(operand.suffixes, term_.suffixes);
      if (operand.kind == OperandKind::kFloat)
        return term_.real && same_real(*term_.real, operand.real);
      // AMD prints most floats as their bits.
      if (operand.real != 0 && term_.real && same_real(*term_.real, operand.real)) return true;
      return operand.kind == OperandKind::kInteger && term_.integer &&
             same_bits(*term_.integer, operand.integer);
    case Term::Kind::kName:
      // PTX may give a register any name.
      return (operand.kind == OperandKind::kName || operand.as_register()) &&
             operand.name == term_.name && has_all(operand.suffixes, term_.suffixes);
    case Term::Kind::kVariable:
    case Term::Kind::kRegister:
    case Term::Kind::kVirtual:
    case Term::Kind::kClass:
      break;
  }
  // In the place of an address, a register stands for its base.
  return operand.kind != OperandKind::kConstant && operand.base &&
         accepts(term_, *operand.base, outcome);
}

bool OperandPattern::accepts_brackets(const code::Operand& operand, Outcome& outcome) const {
  const bool named = term_.kind == Term::Kind::kName;
  if (named ? operand.name != term_.name : operand.kind != OperandKind::kAddress) return false;
  if (!has_all(operand.suffixes, term_.suffixes)) return false;
  if (outer_ && outer_->kind != Term::Kind::kAny) {
    const bool same = operand.descriptor ? accepts(*outer_, {*operand.descriptor, {}}, outcome)
                                         : outer_->name == "imm" || outer_->integer == operand.bank;
    if (!same) return false;
  }
  std::size_t next = 0;
  const auto rest_is_free = [&] {
    return next + 1 == sum_.size() && sum_[next].kind == Term::Kind::kAny &&
           sum_[next].suffixes.empty();
  };
  // In [_+0x200], the underscore stands for however many registers the address has.
  const bool has_any_base = sum_.size() == 2 && sum_[0].kind == Term::Kind::kAny &&
                            sum_[0].suffixes.empty() && sum_[1].kind == Term::Kind::kNumber;
  if (has_any_base) next = 1;
  for (const auto& use : {operand.base, operand.uniform}) {
    if (!use || has_any_base || rest_is_free()) continue;
    const bool expects_register = next < sum_.size() && sum_[next].kind != Term::Kind::kNumber;
    // Adding RZ changes nothing, so the pattern may leave it out.
    if (!expects_register && use->reg.is_constant()) continue;
    if (!expects_register || !accepts(sum_[next++], *use, outcome)) return false;
  }
  if (next == sum_.size()) return operand.integer == 0;
  return rest_is_free() || (next + 1 == sum_.size() &&
                            (sum_[next].name == "imm" || sum_[next].integer == operand.integer));
}

bool OperandPattern::accepts_vector(const code::Operand& operand, Outcome& outcome) const {
  if (operand.kind == OperandKind::kAddress || operand.elements.size() != elements_.size())
    return false;
  for (std::size_t at = 0; at < elements_.size(); ++at)
    elements_[at].test(operand.elements[at], "an element", outcome);
  return true;
}

void OperandPattern::test(const code::Operand& operand, std::string_view label,
                          Outcome& outcome) const {
  if (!elements_.empty()) {
    if (!accepts_vector(operand, outcome))
      outcome.miss(Outcome::kDetail, "{} is {}, not {}", label, operand.text, text_);
    return;
  }
  // PT is not !PT. But $a and _ are about which register it is, not about its sign.
  const bool is_open = sum_.empty() && term_.kind != Term::Kind::kRegister &&
                       term_.kind != Term::Kind::kVirtual && term_.kind != Term::Kind::kName;
  const bool decorated_alike =
      decoration_ == operand.decoration || (is_open && decoration_ == code::Decoration());
  if (!decorated_alike ||
      !(sum_.empty() ? accepts_value(operand, outcome) : accepts_brackets(operand, outcome))) {
    outcome.miss(Outcome::kDetail, "{} is {}, not {}", label, operand.text, text_);
  }
}

std::string_view OperandPattern::shape() const {
  if (!elements_.empty()) return "vector";
  if (!sum_.empty()) return term_.name == "c" || term_.name == "cx" ? "constant" : "address";
  switch (term_.kind) {
    case Term::Kind::kAny:
      return "any";
    case Term::Kind::kInlet:
      return "inlet";
    case Term::Kind::kVariable:
    case Term::Kind::kVirtual:
      return "variable";
    case Term::Kind::kNumber:
      return "number";
    case Term::Kind::kName:
      return "name";
    case Term::Kind::kRegister:
    case Term::Kind::kClass:
      break;
  }
  return term_.reg.is_predicate() ? "predicate" : "register";
}

std::vector<OperandPattern::Term> OperandPattern::terms() const {
  std::vector<Term> terms = sum_;
  terms.push_back(term_);
  if (outer_) terms.push_back(*outer_);
  for (const OperandPattern& element : elements_)
    std::ranges::move(element.terms(), std::back_inserter(terms));
  return terms;
}

bool OperandPattern::fits(const Term& term, const code::InstructionSet& set) {
  using binary::Isa;
  const bool is_ptx = set.isa() == Isa::kPtx;
  const auto is_foreign = [&](const std::string& suffix) {
    return is_ptx ? !base::has_item("x y z w", suffix) : is_foreign_word(set, suffix);
  };
  if (std::ranges::any_of(term.suffixes, is_foreign)) return false;
  if (term.kind == Term::Kind::kVirtual) return is_ptx;
  // Intel's operands overlap, so equal names say little about their values.
  if (term.kind == Term::Kind::kVariable) return set.isa() != Isa::kIntel;
  if (term.kind == Term::Kind::kName) return !is_foreign_word(set, term.name);
  if (term.kind == Term::Kind::kClass && is_ptx) return term.name == "R_" || term.name == "P_";
  if (term.kind != Term::Kind::kRegister && term.kind != Term::Kind::kClass) return true;
  return set.isa() == (term.reg.is_amd() ? Isa::kAmd : Isa::kSass);
}

void OperandPattern::require_fit(const code::InstructionSet& set) const {
  const bool has_sass_form = decoration_.negated || decoration_.absolute || outer_;
  if ((set.isa() == binary::Isa::kAmd && (decoration_.inverted || outer_)) ||
      (set.isa() == binary::Isa::kIntel && !sum_.empty()) ||
      (set.isa() == binary::Isa::kPtx ? has_sass_form : !elements_.empty()) ||
      !std::ranges::all_of(terms(), [&](const Term& term) { return fits(term, set); }))
    base::fail("it can never match: {} has no operand like {}", set.name(), text_);
}

std::vector<UnknownName> OperandPattern::unknown_names() const {
  std::vector<std::string_view> known = {"64"};
  for (const Dialect* dialect : dialects())
    std::ranges::copy(dialect->set.vocabulary().operand_words(), std::back_inserter(known));
  std::vector<UnknownName> unknown;
  const auto check = [&](const std::string& word) {
    if (std::ranges::count(known, word) > 0) return;
    unknown.push_back(
        {{}, word, fmt::format("unknown operand name '{}'{}", word, base::suggest(word, known))});
  };
  for (const Term& term : terms()) {
    if (term.kind == Term::Kind::kName) check(term.name);
    std::ranges::for_each(term.suffixes, check);
  }
  return unknown;
}

}  // namespace assay::match
