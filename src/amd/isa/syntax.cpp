#include "amd/isa/syntax.hpp"

#include <bit>
#include <charconv>

#include "amd/isa/opcodes.hpp"
#include "base/error.hpp"

namespace assay::amd {
namespace {

using code::Operand;
using code::OperandKind;
using code::Register;
using code::Statement;

// Removes and returns the text up to the first space or comma outside brackets.
std::string_view take_token(std::string_view& text) {
  std::size_t size = 0;
  for (int depth = 0; size < text.size(); ++size) {
    const char letter = text[size];
    if (depth == 0 && (letter == ' ' || letter == ',')) break;
    if (letter == '[' || letter == '(') ++depth;
    if (letter == ']' || letter == ')') --depth;
  }
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

bool is_modifier(std::string_view token) {
  const std::size_t mark = token.find_first_of(":([");
  if (mark == std::string_view::npos) return base::has_item("sc0 sc1 glc slc dlc nt gds", token);
  return token[mark] == ':' ||
         (token[mark] == '(' && !starts_with_any(token, "sext( neg( abs( lit( hwreg( sendmsg("));
}

// A literal prints as its bits, so its value as a float comes from the type in the opcode.
double real_of_literal(std::int64_t bits, std::string_view opcode) {
  const auto word = static_cast<std::uint32_t>(bits);
  if (opcode.ends_with("_f32")) return std::bit_cast<float>(word);
  if (opcode.ends_with("_f64")) return std::bit_cast<double>(std::uint64_t{word} << 32);
  return opcode.ends_with("_f16") ? code::real_of_half(word) : 0;
}

Operand parse_operand(std::string_view text, std::string_view opcode) {
  Operand operand = {.text = text};
  if (const auto integer = base::parse_integer(text)) {
    operand.kind = OperandKind::kInteger;
    operand.integer = *integer;
    if (text.starts_with("0x")) operand.real = real_of_literal(*integer, opcode);
    return operand;
  }
  if (base::is_digit(text[text.size() > 1 && text.front() == '-' ? 1 : 0]) &&
      std::from_chars(text.begin(), text.end(), operand.real).ptr == text.end()) {
    operand.kind = OperandKind::kFloat;
    return operand;
  }
  operand.decoration.negated = base::consume(text, "-") || base::consume(text, "neg(");
  operand.decoration.absolute = base::consume(text, "|") || base::consume(text, "abs(");
  base::consume(text, "sext(");
  while (text.ends_with('|') || text.ends_with(')')) text.remove_suffix(1);
  operand.base = parse_registers(base::take_until(text, '.'));
  operand.suffixes = text;
  operand.name = operand.text;
  if (!operand.base) return operand;
  operand.kind = OperandKind::kRegister;
  operand.base->suffixes = text;
  return operand;
}

void mark_address(Statement& statement) {
  const AccessOperands parts = access_operands(statement);
  const Operand* found =
      parts.address != nullptr && parts.address->base ? parts.address : parts.base;
  if (found == nullptr || !found->base) return;
  Operand& address =
      statement.operands[static_cast<std::size_t>(found - statement.operands.data())];
  address.kind = OperandKind::kAddress;
  if (parts.base != nullptr && parts.base != found) address.uniform = parts.base->base;
  address.integer = base::parse_integer(statement.value_of("offset")).value_or(0);
  if (statement.opcode.starts_with("s_")) address.integer += statement.operands.back().integer;
}

}  // namespace

std::string_view opcode_of(std::string_view text) {
  std::string_view name = text.substr(0, text.find(' '));
  if (!name.starts_with("v_")) return name;
  for (const std::string_view suffix : {"_e32", "_dpp", "_e64", "_sdwa"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

std::optional<code::RegisterUse> parse_registers(std::string_view text) {
  if (text == "vcc" || text == "exec") {
    return code::RegisterUse{
        {code::RegisterClass::kState, static_cast<std::uint8_t>(text == "vcc" ? 0 : 2)}, {}, 2};
  }
  if (text == "src_scc") text = "scc";
  if (text.size() < 2 || text[1] != '[') {
    const auto reg = Register::parse(text, binary::Isa::kAmd);
    return reg ? std::optional(code::RegisterUse{*reg}) : std::nullopt;
  }
  std::string_view range = text.substr(2);
  const auto first =
      Register::parse(text.front() + std::string(base::take_until(range, ':')), binary::Isa::kAmd);
  const auto last = base::parse_integer(base::take_until(range, ']'));
  if (!first || !last || *last < first->index ||
      *last >= static_cast<std::int64_t>(first->file().size))
    return std::nullopt;
  return code::RegisterUse{*first, {}, static_cast<int>(*last) - first->index + 1};
}

Statement parse_statement(std::string_view text) {
  Statement statement = {.opcode = opcode_of(text)};
  if (statement.opcode.empty()) base::fail("'{}' is not an instruction", text);
  statement.modifiers = base::take_until(text, ' ').substr(statement.opcode.size());
  base::consume(statement.modifiers, "_");
  statement.operands.reserve(4);
  for (text = base::trim(text); !text.empty();) {
    std::string_view rest = text;
    const std::string_view token = take_token(rest);
    if (token.empty() || is_modifier(token)) break;
    statement.operands.push_back(parse_operand(token, statement.opcode));
    const bool has_more = base::consume(rest, ",");
    text = base::trim(rest);
    if (!has_more) break;
  }
  statement.trailing = text;
  // A pattern must be able to name the carry that a scalar sum takes in.
  if (starts_with_any(statement.opcode, "s_addc_ s_subb_ s_add_co_ci_ s_sub_co_ci_"))
    statement.operands.push_back(parse_operand("scc", statement.opcode));
  mark_address(statement);
  return statement;
}

bool copies_to_shared(const Statement& statement) {
  const MemoryOpcode* access = memory_opcode(statement.opcode);
  return access != nullptr && access->action == Action::kLoad &&
         (access->copies_to_shared || statement.has("lds"));
}

std::size_t result_count(const Statement& statement) {
  const std::string_view opcode = statement.opcode;
  const std::size_t count = statement.operands.size();
  if (count == 0) return 0;
  if (const MemoryOpcode* access = memory_opcode(opcode)) {
    if (access->action == Action::kStore || copies_to_shared(statement)) return 0;
    if (access->action == Action::kLoad) return 1;
    if (access->path == Path::kShared)
      return has_any_word(opcode, "rtn append consume count") ? 1 : 0;
    const bool returns = statement.has("glc") || statement.has("sc0") ||
                         statement.value_of("th").ends_with("RETURN");
    return returns ? 1 : 0;
  }
  if (opcode.starts_with("s_")) {
    const bool only_reads =
        starts_with_any(opcode,
                        "s_cmp s_bitcmp s_cbranch s_branch s_set s_rfe s_wait s_barrier s_prefetch "
                        "s_buffer_prefetch s_atc s_dcache s_sleep s_alloc");
    return only_reads || !statement.operands.front().base ? 0 : 1;
  }
  if (starts_with_any(opcode, "ds_gws exp")) return 0;
  if (opcode.starts_with("v_cmpx")) return count > 2 ? 1 : 0;
  const bool has_carry = has_any_word(opcode, "co addc subb subbrev swap") ||
                         starts_with_any(opcode, "v_div_scale v_mad_u64 v_mad_i64") ||
                         (count == 4 && base::has_item("v_add_u32 v_sub_u32 v_subrev_u32", opcode));
  return has_carry && count > 1 ? 2 : 1;
}

AccessOperands access_operands(const Statement& statement) {
  const MemoryOpcode* access = memory_opcode(statement.opcode);
  if (access == nullptr) return {};
  const auto at = [&](std::size_t place) {
    return place < statement.operands.size() ? &statement.operands[place] : nullptr;
  };
  const bool stores = access->action != Action::kLoad;
  const Operand* const own_data = stores ? at(0) : nullptr;
  if (access->path == Path::kScalar) return {nullptr, at(1), own_data};
  if (access->path == Path::kBuffer || access->path == Path::kImage) {
    const std::size_t first =
        statement.operands.size() < 4 && access->path == Path::kBuffer ? 0 : 1;
    return {at(first), at(first + 1), own_data};
  }
  const std::size_t first = result_count(statement);
  const bool has_base = access->path == Path::kGlobal || access->path == Path::kScratch;
  return {at(first), has_base ? at(first + (stores ? 2 : 1)) : nullptr,
          stores ? at(first + 1) : nullptr};
}

}  // namespace assay::amd
