// load() and store().
#include <algorithm>

#include "match/intent.hpp"
#include "match/memory_facts.hpp"
#include "sass/effects.hpp"

namespace assay::match {
namespace {

using sass::Statement;

constexpr std::string_view kLoads = "LDG LDS LDSM LDL LD LDC LDCU ULDC";
constexpr std::string_view kStores = "STG STS STSM STL ST";

std::optional<Facts> describe_load(const Statement& statement) {
  Facts facts = access_facts(statement);
  const bool is_constant = space_of(statement.opcode) == "constant";
  facts.flag("readonly", is_constant || statement.has("CONSTANT"));
  facts.flag("signed", statement.has("S8") || statement.has("S16"));
  facts.flag("uniform", statement.opcode == "LDCU" || statement.opcode == "ULDC");
  // Of the two halves of a 256-bit result, the lower one is written second.
  if (const std::size_t results = sass::result_count(statement); results > 0) {
    facts.operand("dst", &statement.operands[results - 1]);
  }
  return facts;
}

std::optional<Facts> describe_store(const Statement& statement) {
  Facts facts = access_facts(statement);
  if (statement.operands.size() > 1) facts.operand("src", &statement.operands[1]);
  return facts;
}

}  // namespace

std::vector<Intent> memory_intents() {
  using P = IntentParameter;
  const P bits = {"bits", "8 16 32 64 128 256"};
  const P address = {"address", P::kOperand};
  return {
      {"load",
       kLoads,
       {{"space", "global shared local generic constant"},
        bits,
        {"readonly", P::kFlag},
        {"signed", P::kFlag},
        {"uniform", P::kFlag},
        {"dst", P::kOperand},
        address},
       describe_load},
      {"store",
       kStores,
       {{"space", "global shared local generic"}, bits, {"src", P::kOperand}, address},
       describe_store},
  };
}

}  // namespace assay::match
