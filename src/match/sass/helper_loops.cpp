// Recognises the small loops that the compiler and NVIDIA's libraries put inside the author's own.
#include <algorithm>

#include "match/sass/memory_facts.hpp"
#include "match/sass/sass_dialect.hpp"

namespace assay::match {

bool holds_trigonometric_reduction(const code::Code& code) {
  const auto is_helper = [](const binary::Subroutine& subroutine) {
    return base::contains(subroutine.mangled, "trig_reduction");
  };
  // The single-precision path is inlined, so it is recognised by the threshold that it tests for.
  const auto has_threshold = [](const code::Instruction& instruction) {
    return instruction.opcode.ends_with("FSETP") && base::contains(instruction.text, " 105615,");
  };
  return std::ranges::any_of(code.subroutines, is_helper) ||
         std::ranges::any_of(code.instructions, has_threshold);
}

bool is_helper_loop(code::Flow& flow, std::span<const code::Index> loop) {
  constexpr std::size_t kLongestHelper = 40;
  if (loop.size() > kLongestHelper) return false;
  std::vector<code::Statement> statements;
  bool retries = false;
  for (const code::Index index : loop) {
    const code::Statement& statement = statements.emplace_back(flow.code().parse(index));
    retries =
        retries || (statement.opcode.starts_with("ATOM") && is_retried({statement, flow, index}));
  }
  const auto has = [&](std::string_view opcodes, std::string_view modifier = {}) {
    return std::ranges::any_of(statements, [&](const code::Statement& statement) {
      return base::has_item(opcodes, statement.opcode) &&
             (modifier.empty() || statement.has(modifier));
    });
  };
  const auto computes = [](const code::Statement& statement) {
    const bool sets_constant =
        statement.operands.size() > 2 && statement.operands[1].is_zero_register();
    return statement.opcode.ends_with("MMA") ||
           (base::has_item("FADD FMUL FFMA DADD DMUL DFMA HADD2 HMUL2 HFMA2 MUFU",
                           statement.opcode) &&
            !sets_constant);
  };
  if (has("ST STG STS STSM RED REDG LDGSTS UTMALDG UTMASTG UBLKCP")) return false;
  if (retries) return !has("STL");
  if (std::ranges::any_of(statements, computes)) return false;
  if (loop.size() == 1 || has("NANOSLEEP") || has("SYNCS", "PHASECHK") || has("LD LDG", "STRONG"))
    return !has("STL");
  // The reduction multiplies by the digits of 2/pi, which it reads from a table.
  return has("IMAD", "WIDE") && (has("LDG", "CONSTANT") || !has("LD LDG LDS")) &&
         !has("ATOM ATOMG ATOMS BAR SHFL") && holds_trigonometric_reduction(flow.code());
}

}  // namespace assay::match
