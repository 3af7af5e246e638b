// Defines the intents for loads, stores, spills and asynchronous copies.
#include <algorithm>

#include "match/sass/access_costs.hpp"
#include "match/sass/memory_facts.hpp"
#include "match/sass/sass_dialect.hpp"
#include "sass/isa/effects.hpp"

namespace assay::match {
namespace {

using code::Statement;

std::optional<Facts> describe_load(const Subject& subject) {
  const Statement& statement = subject.statement;
  Facts facts = access_facts(subject);
  facts.flag("readonly", space_of(statement.opcode) == "constant" || statement.has("CONSTANT"));
  facts.flag("uniform", statement.opcode == "LDCU" || statement.opcode == "ULDC");
  facts.flag("matrix", statement.opcode == "LDSM");
  // Of the two halves of a 256-bit result, the lower one is written second.
  if (const std::size_t results = sass::result_count(statement); results > 0) {
    facts.operand("dst", &statement.operands[results - 1]);
  }
  return facts;
}

// Some toolkits load a read-only value unsigned, and extend its sign with a byte permutation.
bool extends_sign(const Subject& subject) {
  const Statement& statement = subject.statement;
  if (statement.has("S8") || statement.has("S16")) return true;
  if (!statement.has("U8") && !statement.has("U16")) return false;
  const std::int64_t selector = statement.has("U8") ? 0x8880 : 0x9910;
  return std::ranges::any_of(subject.flow.readers(subject.index), [&](const code::Reader& reader) {
    const Statement use = subject.flow.code().parse(reader.index);
    return use.opcode == "PRMT" && use.operands.size() == 4 && use.operands[2].integer == selector;
  });
}

std::optional<Facts> describe_store(const Subject& subject) {
  Facts facts = access_facts(subject);
  facts.flag("matrix", subject.statement.opcode == "STSM");
  const auto& operands = subject.statement.operands;
  const bool has_halves = subject.statement.has("256") && operands.size() > 2;
  if (operands.size() > 1) facts.operand("src", &operands[1], has_halves ? &operands[2] : nullptr);
  return facts;
}

std::optional<Facts> describe_spill(const Subject& subject) {
  const code::Code& code = subject.flow.code();
  if (!code.spills ||
      !std::ranges::binary_search(*code.spills, code.instructions[subject.index].offset))
    return std::nullopt;
  return spill_facts(subject);
}

std::optional<Facts> describe_async_copy(const Subject& subject) {
  return access_facts(subject).flag("bypass", subject.statement.has("BYPASS"));
}

std::string_view bulk_direction(const Statement& statement) {
  const std::string_view opcode = statement.opcode;
  if (opcode == "UTMAPF" || opcode == "UBLKPF") return "prefetch";
  if (opcode == "UTMAREDG" || opcode == "UBLKRED") return "reduce";
  if (opcode != "UBLKCP") return opcode == "UTMALDG" ? "load" : "store";
  // The destination's space comes first.
  if (statement.modifiers.starts_with("G")) return "store";
  return statement.has("G") ? "load" : "shared";
}

std::optional<Facts> describe_bulk_copy(const Subject& subject) {
  const Statement& statement = subject.statement;
  return Facts()
      .set("direction", bulk_direction(statement))
      .set("dimensions", by_modifier(statement, "1D=1 2D=2 3D=3 4D=4 5D=5"))
      .flag("tensor", statement.opcode.starts_with("UTMA"))
      .flag("multicast", statement.has("MULTICAST"));
}

}  // namespace

std::vector<Intent> memory_intents() {
  using P = IntentParameter;
  const P bits = {"bits", "8 16 32 64 128 256 widest"};
  const P scope = {"scope", "none block device system"};
  const P cache = {"cache", "default evict_first evict_last evict_unchanged last_use no_allocate"};
  const P prefetch = {"prefetch", "0 64 128 256"};
  const P matrix = {"matrix", P::kFlag};
  const P address = {"address", P::kOperand};
  const P conflicts = {"conflicts", P::kFlag, nullptr, conflicts_of};
  const P uncoalesced = {"uncoalesced", P::kFlag, nullptr, uncoalesced_of};
  return {
      {"load",
       "LDG LDS LDSM LDL LD LDC LDCU ULDC LDTM",
       {{"space", "global shared local generic constant tensor"},
        bits,
        {"readonly", P::kFlag},
        {"signed", P::kFlag, extends_sign},
        {"uniform", P::kFlag},
        matrix,
        scope,
        {"order", "relaxed acquire seq_cst", nullptr, order_as_load},
        cache,
        prefetch,
        conflicts,
        uncoalesced,
        {"divergent", P::kFlag, nullptr, divergent_of},
        {"dst", P::kOperand},
        address},
       describe_load},
      {"store",
       "STG STS STSM STAS STL ST STTM",
       {{"space", "global shared local generic tensor"},
        bits,
        matrix,
        scope,
        {"order", "relaxed release seq_cst", nullptr, order_as_store},
        cache,
        conflicts,
        uncoalesced,
        {"src", P::kOperand},
        address},
       describe_store},
      {"spill",
       "STL LDL STS LDS",
       {{"space", "local shared"}, {"direction", "store reload"}, {"bits", "8 16 32 64 128"}},
       describe_spill},
      {"async_copy",
       "LDGSTS",
       {{"bits", "32 64 128"}, {"bypass", P::kFlag}, prefetch, conflicts, uncoalesced},
       describe_async_copy},
      {"bulk_copy",
       "UBLKCP UBLKRED UBLKPF UTMALDG UTMASTG UTMAREDG UTMAPF",
       {{"direction", "load store shared reduce prefetch"},
        {"tensor", P::kFlag},
        {"dimensions", "1 2 3 4 5"},
        {"multicast", P::kFlag}},
       describe_bulk_copy},
  };
}

}  // namespace assay::match
