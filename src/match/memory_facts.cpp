#include "match/memory_facts.hpp"

#include <algorithm>
#include <bit>

#include "sass/opcode_map.hpp"
#include "sass/operand_widths.hpp"

namespace assay::match {

std::string_view space_of(std::string_view opcode) {
  static const sass::OpcodeMap<std::string_view> kSpaces = {
      {"LDG STG", "global"}, {"LDS LDSM STS STSM", "shared"}, {"LDL STL", "local"},
      {"LD ST", "generic"},  {"LDC LDCU ULDC", "constant"},
  };
  const std::string_view* space = kSpaces.find(opcode);
  return space == nullptr ? "" : *space;
}

Facts access_facts(const sass::Statement& statement) {
  constexpr std::array<std::string_view, 6> kBits = {"8", "16", "32", "64", "128", "256"};
  Facts facts;
  facts.set("space", space_of(statement.opcode));
  const auto size = static_cast<std::size_t>(
      std::countr_zero(static_cast<unsigned>(sass::access_bits(statement) / 8)));
  if (size < kBits.size()) facts.set("bits", kBits[size]);
  const auto address = std::ranges::find_if(statement.operands, [](const sass::Operand& operand) {
    return operand.kind == sass::OperandKind::kAddress ||
           operand.kind == sass::OperandKind::kConstant;
  });
  if (address != statement.operands.end()) facts.operand("address", &*address);
  return facts;
}

}  // namespace assay::match
