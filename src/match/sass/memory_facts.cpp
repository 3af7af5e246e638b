#include "match/sass/memory_facts.hpp"

#include <algorithm>
#include <bit>

#include "code/opcode_map.hpp"
#include "sass/isa/operand_widths.hpp"

namespace assay::match {
namespace {

// What `bits=widest` means for global memory; the first row that applies counts.
struct WidestAccess {
  int from_arch;
  int from_toolkit;
  int bits;
};

constexpr auto kWidestAccesses = std::to_array<WidestAccess>({{100, 130, 256}, {0, 0, 128}});

int widest_bits(int arch, int toolkit) {
  return std::ranges::find_if(kWidestAccesses,
                              [&](const WidestAccess& row) {
                                return arch >= row.from_arch && toolkit >= row.from_toolkit;
                              })
      ->bits;
}

void set_bits(Facts& facts, const Subject& subject) {
  constexpr std::array<std::string_view, 6> kBits = {"8", "16", "32", "64", "128", "256"};
  constexpr int kNewest = 1000;
  const int bits = sass::access_bits(subject.statement);
  const auto size = static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(bits / 8)));
  if (size >= kBits.size()) return;
  // A listing may not name the architecture, and never names the toolkit.
  const code::Code& code = subject.flow.code();
  const bool may_be_wider = subject.statement.opcode == "LDG" || subject.statement.opcode == "STG";
  const int arch = may_be_wider ? code.arch.number : 1;
  if (bits >= widest_bits(arch == 0 ? kNewest : arch, code.toolkit.value_or(kNewest))) {
    facts.set("bits", bits == 256 ? "256/widest" : "128/widest");
  } else {
    facts.set("bits", kBits[size],
              bits >= widest_bits(arch, code.toolkit.value_or(0)) ? "widest" : "");
  }
}

}  // namespace

std::string_view space_of(std::string_view opcode) {
  static const code::OpcodeMap<std::string_view> kSpaces = {
      {"LDG STG ATOMG RED REDG LDGSTS", "global"},
      {"LDS LDSM STS STSM STAS ATOMS REDAS", "shared"},
      {"LDL STL", "local"},
      {"LD ST ATOM", "generic"},
      {"LDC LDCU ULDC", "constant"},
      {"LDTM STTM", "tensor"},
      {"SUATOM SURED", "surface"},
  };
  const std::string_view* space = kSpaces.find(opcode);
  return space == nullptr ? "" : *space;
}

std::string_view scope_of(const code::Statement& statement) {
  return by_modifier(statement, "CTA=block SM=block GPU=device SYS=system");
}

Facts access_facts(const Subject& subject) {
  const code::Statement& statement = subject.statement;
  Facts facts;
  const std::string_view space = space_of(statement.opcode);
  facts.set("space", space);
  if (space != "tensor") set_bits(facts, subject);
  // Before sm_80 an ordinary access also ends in .SYS; only .STRONG gives it a meaning.
  const std::string_view unmarked_scope = statement.opcode == "ATOMS" ? "block" : "none";
  facts.set("scope", statement.has("STRONG") ? scope_of(statement) : unmarked_scope);
  facts.set(
      "cache",
      by_modifier(statement,
                  "EF=evict_first EL=evict_last EU=evict_unchanged LU=last_use NA=no_allocate",
                  "default"));
  facts.set("prefetch", by_modifier(statement, "LTC64B=64 LTC128B=128 LTC256B=256", "0"));
  const auto address = std::ranges::find_if(statement.operands, [](const code::Operand& operand) {
    return operand.kind == code::OperandKind::kAddress ||
           operand.kind == code::OperandKind::kConstant;
  });
  if (address != statement.operands.end()) facts.operand("address", &*address);
  return facts;
}

Facts spill_facts(const Subject& subject) {
  const bool stores = subject.statement.opcode.starts_with("ST");
  return access_facts(subject).set("direction", stores ? "store" : "reload");
}

}  // namespace assay::match
