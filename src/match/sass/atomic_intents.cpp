// atomic() is every read-modify-write; reduction() is one whose result is not used.
#include <algorithm>
#include <set>

#include "match/sass/memory_facts.hpp"
#include "match/sass/sass_dialect.hpp"
#include "sass/isa/effects.hpp"

namespace assay::match {
namespace {

using code::Index;
using code::Statement;

constexpr std::string_view kOpcodes = "ATOM ATOMG ATOMS RED REDG REDAS SUATOM SURED";

std::string_view type_of(const Statement& statement, std::string_view operation) {
  const std::string_view real =
      by_modifier(statement,
                  "F64=f64 F32=f32 F32x2=f32 F32x4=f32 F16x2=f16 F16x4=f16 F16x8=f16 BF16x2=bf16 "
                  "BF16x4=bf16 BF16x8=bf16");
  if (!real.empty()) return real;
  // Only a comparison depends on the sign. Elsewhere toolkits differ on whether they print it.
  if (operation == "min" || operation == "max")
    return by_modifier(statement, "S32=s32 S64=s64 64=u64", "u32");
  return by_modifier(statement, "128=s128/u128 S64=s64/u64 64=s64/u64", "s32/u32");
}

std::optional<Facts> describe_atomic(const Subject& subject) {
  const Statement& statement = subject.statement;
  const std::string_view operation =
      by_modifier(statement,
                  "POPC=add ADD=add MIN=min MAX=max INC=inc DEC=dec AND=and OR=or XOR=xor "
                  "EXCH=exchange CAS=cas CAST=cas");
  const auto& operands = statement.operands;
  if (operation.empty() || operands.empty()) return std::nullopt;  // an mbarrier's arrival

  const std::size_t results = sass::result_count(statement);
  const code::Operand* result = results == 0 ? nullptr : &operands[results - 1];
  const bool is_used = result != nullptr && !result->is_zero_register();
  Facts facts = access_facts(subject);
  facts.set(Facts::kIntent, is_used ? "atomic" : "atomic/reduction");
  facts.set("operation", operation).set("type", type_of(statement, operation));
  facts.flag("native", operation != "cas").flag("used", is_used).operand("dst", result);
  if (operands.size() > results + 1) facts.operand("value", &operands.back());
  if (operation == "cas" && operands.size() > 2)
    facts.operand("compare", &operands[operands.size() - 2]);
  return facts;
}

// Whether the result decides a jump that `counts`, directly or through other instructions.
template <class Counts>
bool decides_a_jump(const Subject& subject, const Counts& counts) {
  constexpr std::string_view kJumps = "BRA EXIT RET CALL BREAK";
  code::Flow& flow = subject.flow;
  std::set<Index> seen = {subject.index};
  for (std::vector<Index> pending = {subject.index}; !pending.empty();) {
    const Index writer = pending.back();
    pending.pop_back();
    for (const code::Reader& reader : flow.readers(writer)) {
      const bool in_same_loop = flow.shared_loop_depth(subject.index, reader.index) > 0;
      if (!in_same_loop || !seen.insert(reader.index).second) continue;
      const bool is_jump = base::has_item(kJumps, flow.code().instructions[reader.index].opcode);
      if (is_jump && counts(reader.index)) return true;
      pending.push_back(reader.index);
    }
  }
  return false;
}

bool is_tested(const Subject& subject) {
  return decides_a_jump(subject, [](Index) { return true; });
}

}  // namespace

bool is_retried(const Subject& subject) {
  code::Flow& flow = subject.flow;
  const int depth = flow.shared_loop_depth(subject.index, subject.index);
  return decides_a_jump(subject, [&](Index jump) {
    if (flow.code().instructions[jump].opcode != "BRA") return true;
    const code::FlowGraph& graph = flow.graph();
    const auto block = graph.block_of(jump);
    return block && std::ranges::any_of(graph.blocks[*block].edges, [&](const code::Edge& edge) {
             return flow.shared_loop_depth(subject.index, graph.blocks[edge.to].first) < depth;
           });
  });
}

std::vector<Intent> atomic_intents() {
  using P = IntentParameter;
  std::vector<P> parameters = {
      {"operation", "add min max inc dec and or xor exchange cas"},
      {"space", "global shared generic surface"},
      {"type", "s32 u32 s64 u64 s128 u128 f16 bf16 f32 f64"},
      {"bits", "32 64 128"},
      {"scope", "block device system"},
      {"order", "relaxed acquire release acq_rel seq_cst", nullptr, order_as_atomic},
      {"native", P::kFlag},
      {"address", P::kOperand},
      {"value", P::kOperand}};
  const Intent reduction = {"reduction", kOpcodes, parameters, describe_atomic};
  parameters.insert(parameters.end(), {{"used", P::kFlag},
                                       {"tested", P::kFlag, is_tested},
                                       {"retried", P::kFlag, is_retried},
                                       {"dst", P::kOperand},
                                       {"compare", P::kOperand}});
  return {{"atomic", kOpcodes, parameters, describe_atomic}, reduction};
}

}  // namespace assay::match
