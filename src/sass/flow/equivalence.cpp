#include "sass/flow/equivalence.hpp"

#include <algorithm>
#include <unordered_map>

#include "sass/flow/value_proof.hpp"
#include "sass/isa/syntax.hpp"
#include "sass/isa/terms.hpp"
#include "sass/isa/word.hpp"

namespace assay::sass {
namespace {

// The streams of ordered events.
constexpr std::uint8_t kGlobal = 1;
constexpr std::uint8_t kShared = 2;
constexpr std::uint8_t kLocal = 4;
constexpr std::uint8_t kWarp = 8;
constexpr std::uint8_t kMemory = kGlobal | kShared | kLocal;
constexpr std::uint8_t kEverything = kMemory | kWarp;

struct Ordering {
  std::uint8_t observes = 0;
  std::uint8_t changes = 0;
};

// An opcode that is not listed keeps its place among all the others that are not pure.
Ordering ordering_of(const Statement& statement, std::string_view text) {
  static const OpcodeMap<Ordering> kOrderings = {
      {"NOP MOV UMOV SEL USEL FSEL UFSEL PRMT UPRMT LOP3 ULOP3 PLOP3 UPLOP3 SHF USHF LEA ULEA IADD "
       "IADD3 UIADD3 VIADD "
       "IMAD UIMAD IABS IMNMX VIMNMX VIMNMX3 VIADDMNMX ISETP UISETP IDP POPC UPOPC FLO UFLO BREV "
       "BMSK SGXT P2R R2P "
       "FADD FMUL FFMA FADD2 FMUL2 FFMA2 UFADD UFMUL UFFMA FMNMX FMNMX3 FSET FSETP UFSETP FCHK "
       "MUFU FRND DADD DMUL DFMA "
       "DSETP HADD2 HMUL2 HFMA2 HMNMX2 HSET2 HSETP2 F2F F2FP F2I F2IP I2F I2FP I2I I2IP UI2F UF2I "
       "LDC LDCU ULDC S2R "
       "S2UR CS2R",
       {}},
      {"SHFL VOTE VOTEU MATCH REDUX CREDUX R2UR MOVM HMMA IMMA DMMA BMMA QMMA OMMA", {kWarp, 0}},
      {"LDG", {kGlobal, 0}},
      {"LDS", {kShared, 0}},
      {"LDSM", {kShared | kWarp, 0}},
      {"LDL", {kLocal, 0}},
      {"LD", {kMemory, 0}},
      {"STG", {0, kGlobal}},
      {"STS", {0, kShared}},
      {"STL", {0, kLocal}},
  };
  const Ordering* ordering = kOrderings.find(statement.opcode);
  const bool reads_clock = base::contains(text, "CLOCK") || base::contains(text, "TIMER") ||
                           base::contains(text, "SR_PM");
  if (ordering == nullptr || reads_clock || statement.has("STRONG") || statement.has("MMIO"))
    return {0, kEverything};
  return *ordering;
}

// For an opcode without a rule, any of the next few registers may be read or written.
void widen(std::vector<Access>& accesses) {
  constexpr int kWidest = 4;
  std::vector<Access> wide;
  for (const Access& access : accesses) {
    for (int part = 0; part < kWidest && access.slot + part < static_cast<int>(kSlotCount);
         ++part) {
      wide.push_back({static_cast<std::uint16_t>(access.slot + part), false});
      if (access.is_write) wide.push_back({wide.back().slot, true});
    }
  }
  accesses = std::move(wide);
}

// Separately compiled code may read any register, and a callee may write any.
std::vector<Access> every_register(bool writes) {
  std::vector<Access> all;
  for (std::uint16_t slot = 0; slot < kSlotCount; ++slot) {
    all.push_back({slot, false});
    if (writes) all.push_back({slot, true});
  }
  return all;
}

// Some tensor instructions use their registers until a later wait, so no use of those registers may
// move across one.
void pin_asynchronous_registers(const Code& code, std::vector<Step>& steps) {
  RegisterSet held;
  for (Index index = 0; index < code.size(); ++index) {
    const std::string_view opcode = code.instructions[index].opcode;
    if (!opcode.ends_with("GMMA") && opcode != "LDTM" && opcode != "STTM") continue;
    for (const Access& access : steps[index].accesses) held.set(access.slot);
  }
  for (Step& step : steps) {
    if (std::ranges::any_of(step.accesses,
                            [&](const Access& access) { return held.test(access.slot); }))
      step.observes |= kWarp;
  }
}

using ShapeNumbers = std::unordered_map<std::string, std::uint32_t>;

std::vector<Step> steps_of(const Comparand& side, bool may_rename, ShapeNumbers& numbers) {
  std::vector<Step> steps;
  for (const Instruction& instruction : side.code.instructions) {
    const Statement statement = parse_statement(instruction.text);
    const auto [observes, changes] = ordering_of(statement, instruction.text);
    Step step = {0, accesses_of(instruction, statement), statement.guard, observes, changes};
    std::string shape = shape_of(instruction.text);
    const bool modelled = is_modelled(statement);
    if (!modelled) widen(step.accesses);
    if (!modelled || !may_rename) {
      for (const Access& access : step.accesses) shape += fmt::format(" {}", access.slot);
    }
    if (statement.has("ABS") && (statement.opcode == "CALL" || statement.opcode == "RET")) {
      std::ranges::copy(every_register(statement.opcode == "CALL"),
                        std::back_inserter(step.accesses));
    }
    if (statement.opcode.ends_with("LEPC")) shape += fmt::format(" at {}", instruction.offset);
    for (const binary::Reference& reference : std::ranges::equal_range(
             side.references, instruction.offset, {}, &binary::Reference::offset)) {
      shape += fmt::format(" {}:{}+{}", reference.type, reference.symbol, reference.addend);
    }
    step.shape = numbers.try_emplace(std::move(shape), numbers.size()).first->second;
    steps.push_back(std::move(step));
  }
  pin_asynchronous_registers(side.code, steps);
  return steps;
}

enum class Mapping : std::uint8_t { kNone, kIdentity, kPermutation };

// Whether one renaming of the registers, for the whole function, turns one version into the other.
Mapping map_registers(const std::vector<Step>& old, const std::vector<Step>& now) {
  constexpr std::uint16_t kFree = kSlotCount;
  std::vector<std::uint16_t> forward(kSlotCount, kFree);
  std::vector<std::uint16_t> backward(kSlotCount, kFree);
  Mapping mapping = Mapping::kIdentity;
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (old[index].shape != now[index].shape ||
        old[index].accesses.size() != now[index].accesses.size())
      return Mapping::kNone;
    for (std::size_t at = 0; at < old[index].accesses.size(); ++at) {
      const std::uint16_t from = old[index].accesses[at].slot;
      const std::uint16_t to = now[index].accesses[at].slot;
      if (forward[from] != to && (forward[from] != kFree || backward[to] != kFree))
        return Mapping::kNone;
      forward[from] = to;
      backward[to] = from;
      if (from != to) mapping = Mapping::kPermutation;
    }
  }
  return mapping;
}

// Makes the proof ask that each input comes from the same instruction in both versions. Otherwise a
// source changed to another register of equal value would count as a renaming.
std::vector<Step> with_distinct_shapes(std::vector<Step> steps) {
  for (std::size_t index = 0; index < steps.size(); ++index)
    steps[index].shape = static_cast<std::uint32_t>(index);
  return steps;
}

bool same_graph(const FlowGraph& a, const FlowGraph& b) {
  return a.unresolved.empty() && b.unresolved.empty() &&
         std::ranges::equal(a.blocks, b.blocks, [](const Block& x, const Block& y) {
           return x.first == y.first && x.end == y.end && x.edges == y.edges &&
                  x.returns_to == y.returns_to;
         });
}

template <class Same>
bool all_pairs(const Code& a, const Code& b, const Same& same) {
  return std::ranges::equal(a.instructions, b.instructions, same);
}

bool same_control(const Instruction& a, const Instruction& b) {
  if (!a.encoding || !b.encoding) return !a.encoding && !b.encoding;
  return ((a.encoding->high ^ b.encoding->high) & kScheduling) == 0;
}

// With the same registers and text, only control codes may differ.
Likeness compare_same_registers(const Code& old, const Code& now) {
  constexpr std::uint64_t kOperationBits = (std::uint64_t{1} << 41) - 1;
  const auto same_operation = [](const Instruction& a, const Instruction& b) {
    return !a.encoding || !b.encoding ||
           (a.encoding->low == b.encoding->low &&
            ((a.encoding->high ^ b.encoding->high) & kOperationBits) == 0);
  };
  const auto same = [](const Instruction& a, const Instruction& b) {
    return a.text == b.text && a.encoding == b.encoding;
  };
  if (all_pairs(old, now, same)) return Likeness::kIdentical;
  return all_pairs(old, now, same_operation) ? Likeness::kRescheduled : Likeness::kChanged;
}

}  // namespace

std::string shape_of(std::string_view text) {
  std::string shape;
  while (!text.empty()) {
    if (base::consume(text, ".reuse")) continue;
    const auto size =
        static_cast<std::size_t>(std::ranges::find_if_not(text, base::is_word) - text.begin());
    const std::string_view token = text.substr(0, std::max<std::size_t>(size, 1));
    // A suffix follows a dot, and a symbol a parenthesis. Either may be named like a register.
    const auto reg =
        shape.ends_with('.') || shape.ends_with('(') ? std::nullopt : Register::parse(token);
    shape += reg && !reg->is_constant() ? reg->file().prefix : token;
    text.remove_prefix(token.size());
  }
  return shape;
}

std::string shape_anywhere(const Instruction& instruction) {
  std::string shape = shape_of(instruction.text);
  if (base::has_item("BRA BSSY CALL LEPC", instruction.opcode))
    shape.erase(std::min(shape.rfind("0x"), shape.size()));
  return shape;
}

bool follows_convention(const Code& code, bool is_kernel) {
  return !is_kernel || std::ranges::any_of(code.instructions, [](const Instruction& instruction) {
    return base::contains(instruction.text, "CALL.ABS");
  });
}

Likeness compare_code(const Comparand& old, const Comparand& now, bool may_rename) {
  const auto same_table = [](const binary::JumpTable& a, const binary::JumpTable& b) {
    return a.branch_offset == b.branch_offset && a.targets == b.targets;
  };
  const bool tables_known = !old.code.jump_tables.empty() && !now.code.jump_tables.empty();
  if (old.code.size() != now.code.size() ||
      (tables_known &&
       !std::ranges::equal(old.code.jump_tables, now.code.jump_tables, same_table))) {
    return Likeness::kChanged;
  }
  ShapeNumbers numbers;
  const std::vector<Step> before = steps_of(old, may_rename, numbers);
  const std::vector<Step> after = steps_of(now, may_rename, numbers);
  const Likeness in_order =
      all_pairs(old.code, now.code, same_control) ? Likeness::kRenamed : Likeness::kRescheduled;
  const Mapping mapping = map_registers(before, after);
  if (mapping == Mapping::kIdentity) return compare_same_registers(old.code, now.code);
  if (mapping == Mapping::kPermutation) return in_order;

  const FlowGraph graph = build_flow_graph(old.code);
  if (graph.blocks.empty() || !same_graph(graph, build_flow_graph(now.code)))
    return Likeness::kChanged;
  if (!prove_same_values(graph, before, after)) return Likeness::kChanged;
  const bool same_shapes = std::ranges::equal(before, after, {}, &Step::shape, &Step::shape);
  const bool only_renamed = same_shapes && prove_same_values(graph, with_distinct_shapes(before),
                                                             with_distinct_shapes(after));
  return only_renamed ? in_order : Likeness::kRescheduled;
}

}  // namespace assay::sass
