#include "sass/effects.hpp"

#include <algorithm>

#include "sass/opcode_map.hpp"
#include "sass/operand_widths.hpp"

namespace assay::sass {
namespace {

enum class Results : std::uint8_t {
  kValue,  // the default: predicates, one register, and the carries after it
  kNone,
  kFirst,
  kTwoPredicates,
  kTwoValues,
  kAllButLast,
};

Results results_of(const Statement& statement) {
  static const OpcodeMap<Results> kResults = {
      {"BRA BRX BRXU JMP JMX JMXU CALL RET EXIT KILL BREAK BSSY BSYNC WARPSYNC YIELD NANOSLEEP BAR "
       "R2B PMTRIG USETSHMSZ",
       Results::kNone},
      {"FCHK USETMAXREG", Results::kFirst},
      {"ISETP UISETP FSETP UFSETP DSETP HSETP2 PLOP3 UPLOP3", Results::kTwoPredicates},
      {"TEX TLD TLD4 TXD TXQ TMML", Results::kTwoValues},
      {"VOTE VOTEU", Results::kAllButLast},
  };
  if (statement.opcode == "LDG" && statement.has("256")) return Results::kTwoValues;
  const Results* results = kResults.find(statement.opcode);
  return results == nullptr ? Results::kValue : *results;
}

// P2R and R2P move the predicates that their last operand's mask selects.
void add_masked_predicates(RegisterSet& set, const Statement& statement, RegisterClass kind) {
  const Operand& mask = statement.operands.back();
  for (std::uint8_t index = 0; index < 7; ++index) {
    if (mask.kind != OperandKind::kInteger || (mask.integer >> index & 1) != 0) {
      add_registers(set, {kind, index});
    }
  }
}

// The calling convention passes arguments and results from R4, and the return address in R20.
void add_calling_convention(const Statement& statement, Effects& effects) {
  constexpr Register kFirstArgument = {RegisterClass::kGeneral, 4};
  constexpr int kArguments = 12;
  if (!statement.has("ABS") || (statement.opcode != "CALL" && statement.opcode != "RET")) return;
  add_registers(effects.reads, kFirstArgument, kArguments);
  if (statement.opcode == "RET") return;
  add_registers(effects.reads, {RegisterClass::kGeneral, 20}, 2);
  add_registers(effects.writes, kFirstArgument, kArguments);
}

// From sm_80 to sm_89 a global access reads a descriptor that its text leaves out.
void add_unprinted_descriptor(const Statement& statement, Word word, Effects& effects) {
  static const OpcodeMap<bool> kInHighHalf = {{"LD LDG", false},
                                              {"ST STG RED ATOM ATOMG LDGSTS", true}};
  constexpr std::uint64_t kHasUniformField = std::uint64_t{1} << 27;
  constexpr std::uint8_t kNoRegister = 63;
  const bool* in_high_half = kInHighHalf.find(statement.opcode);
  if (in_high_half == nullptr || (word.high & kHasUniformField) == 0) return;
  for (const Operand& operand : statement.operands) {
    const bool names_uniform = operand.base && operand.base->reg.kind == RegisterClass::kUniform;
    if (operand.descriptor || operand.uniform || names_uniform) return;
  }
  const auto index =
      static_cast<std::uint8_t>((*in_high_half ? word.high : word.low >> 32) & kNoRegister);
  if (index != kNoRegister) add_registers(effects.reads, {RegisterClass::kUniform, index}, 2);
}

std::optional<Move> move_in(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  const std::string_view opcode = statement.opcode;
  std::size_t to = 0;
  std::size_t from = 1;
  if (opcode == "IMAD" || opcode == "UIMAD") {
    // 0 * x + source, the spelling that runs on another pipe.
    const bool plain = operands.size() == 4 && !statement.has("WIDE") && !statement.has("HI");
    if (!plain || !(operands[1].is_zero_register() || operands[2].is_zero_register())) return {};
    from = 3;
  } else if (opcode == "R2UR" && operands.size() == 3) {
    to = 1;
    from = 2;
  } else if (operands.size() < 2 || !(opcode == "MOV" || opcode == "UMOV" || opcode == "R2UR")) {
    return {};
  }
  const auto source = operands[from].as_register();
  const auto target = operands[to].as_register();
  if (!source || !target || source->is_constant() || target->is_constant() ||
      operands[from].decoration != Decoration()) {
    return {};
  }
  return Move{*source, *target, statement.has("64") ? 2 : 1};
}

}  // namespace

std::size_t result_count(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  const auto past_predicates = [&](std::size_t from) {
    const std::size_t end = std::min(from + 2, operands.size());
    while (from < end && operands[from].is_predicate()) ++from;
    return from;
  };
  const auto past_register = [&](std::size_t from) {
    const bool is_result = from < operands.size() && (operands[from].as_register() ||
                                                      operands[from].kind == OperandKind::kName);
    return is_result ? from + 1 : from;
  };
  const std::size_t leading = past_predicates(0);
  switch (results_of(statement)) {
    case Results::kNone:
      return 0;
    case Results::kFirst:
      return std::min<std::size_t>(operands.size(), 1);
    case Results::kTwoPredicates:
      return leading;
    case Results::kTwoValues:
      return past_register(past_register(leading));
    case Results::kAllButLast:
      return operands.empty() ? 0 : operands.size() - 1;
    case Results::kValue:
      break;
  }
  const std::size_t value = past_register(leading);
  return leading == 0 && value == 1 ? past_predicates(1) : value;
}

Effects effects_of(const Instruction& instruction) {
  const Statement statement = instruction.parse();
  Effects effects;
  effects.guard = statement.guard;
  if (statement.guard) add_registers(effects.reads, statement.guard->predicate);
  const std::size_t results = result_count(statement);
  for (std::size_t index = 0; index < statement.operands.size(); ++index) {
    const Operand& operand = statement.operands[index];
    RegisterSet& set = index < results ? effects.writes : effects.reads;
    if (const auto reg = operand.as_register()) {
      const std::optional<int> width = value_width(statement, index);
      effects.is_modelled = effects.is_modelled && width;
      add_registers(set, *reg, width.value_or(1));
    } else if (operand.name == "PR") {
      add_masked_predicates(set, statement, RegisterClass::kPredicate);
    } else if (operand.name == "UPR") {
      add_masked_predicates(set, statement, RegisterClass::kUniformPredicate);
    } else {
      for (const auto& use : {operand.base, operand.uniform}) {
        if (use) add_registers(effects.reads, use->reg, address_width(statement, index, *use));
      }
      if (operand.descriptor) add_registers(effects.reads, *operand.descriptor, 2);
    }
  }
  if (instruction.encoding) add_unprinted_descriptor(statement, *instruction.encoding, effects);
  add_calling_convention(statement, effects);
  effects.move = move_in(statement);
  return effects;
}

}  // namespace assay::sass
