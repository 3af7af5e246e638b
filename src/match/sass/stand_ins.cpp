// Lists the SASS instructions that do an intent's job under another name.
#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "match/sass/arithmetic_facts.hpp"
#include "match/sass/memory_facts.hpp"
#include "match/sass/sass_dialect.hpp"
#include "sass/isa/effects.hpp"

namespace assay::match {
namespace {

using code::Operand;
using code::OperandKind;
using code::Statement;

std::optional<Facts> facts_as(std::string_view intent, const Subject& subject) {
  return sass_dialect().find_intent(intent)->describe(subject);
}

std::optional<Facts> as_load(const Subject& subject) { return facts_as("load", subject); }
std::optional<Facts> as_store(const Subject& subject) { return facts_as("store", subject); }
std::optional<Facts> as_atomic(const Subject& subject) { return facts_as("atomic", subject); }

// Returns only the named facts of an access.
Facts some_access_facts(const Subject& subject, std::string_view names) {
  const Facts all = access_facts(subject);
  Facts some;
  for (const std::string_view name : base::split(names)) {
    if (const Facts::Fact* fact = all.find(name)) some.set(name, fact->value, fact->maybe);
  }
  return some;
}

std::optional<Facts> as_unmarked_spill(const Subject& subject) {
  constexpr int kFirstToolkitWithSharedSpills = 130;
  const code::Code& code = subject.flow.code();
  const bool is_too_old = space_of(subject.statement.opcode) == "shared" && code.toolkit &&
                          *code.toolkit < kFirstToolkitWithSharedSpills;
  if (code.spills || is_too_old) return std::nullopt;
  return spill_facts(subject);
}

std::optional<Facts> as_spill_beyond_marks(const Subject& subject) {
  return subject.flow.code().may_lack_spills ? std::optional(spill_facts(subject)) : std::nullopt;
}

// ptxas counts these among its spills, but does not mark them.
std::optional<Facts> as_saved_register(const Subject& subject) {
  Facts facts = spill_facts(subject);
  const Facts::Fact* address = facts.find("address");
  const bool is_in_frame =
      address != nullptr && (address->value == "[R1]" || address->value.starts_with("[R1+"));
  if (!is_in_frame || !is_compiled_separately(subject.flow.code()) ||
      subject.flow.shared_loop_depth(subject.index, subject.index) > 0)
    return std::nullopt;
  return facts;
}

std::optional<Facts> as_async_copy(const Subject& subject) {
  return some_access_facts(subject, "bits cache prefetch");
}

// UBLKCP.S.G names the space of its destination, and then that of its source.
template <std::size_t End>
std::optional<Facts> as_bulk_copy(const Subject& subject) {
  std::vector<std::string_view> spaces = base::split(subject.statement.modifiers, '.');
  std::erase_if(spaces, [](std::string_view name) { return name != "G" && name != "S"; });
  if (spaces.size() != 2) return Facts().set("space", "global/shared");
  return Facts().set("space", spaces[End] == "G" ? "global" : "shared");
}
constexpr std::size_t kDestination = 0;
constexpr std::size_t kSource = 1;

std::string_view reduction_in(const Statement& statement) {
  return by_modifier(statement,
                     "ADD=add F32ADD=add HPADD=add SUM=add MIN=min MINABS=min MAX=max MAXABS=max "
                     "INC=inc DEC=dec AND=and OR=or XOR=xor");
}

// A tensor copy takes its type from a descriptor, and gets no type here.
std::optional<Facts> as_bulk_reduction(const Subject& subject) {
  const Statement& statement = subject.statement;
  const bool is_tensor = statement.opcode == "UTMAREDG";
  Facts facts = is_tensor ? Facts().set("space", "global")
                          : as_bulk_copy<kDestination>(subject).value_or(Facts());
  const std::string_view operation = reduction_in(statement);
  facts.set("operation", operation.empty() ? "add/min/max/inc/dec/and/or/xor" : operation);
  if (is_tensor) return facts;
  return facts.set(
      "type", by_modifier(statement, "F16=f16 BF16=bf16 F32=f32 F64=f64 S64=s64/u64 U64=s64/u64",
                          "s32/u32"));
}

std::string_view spaces_reached_by(const Statement& atomic) {
  const std::string_view space = space_of(atomic.opcode);
  if (space == "surface") return "surface/global";
  return space == "generic" ? "generic/global/shared" : space;
}

std::optional<Facts> as_atomic_store(const Subject& subject) {
  if (!as_atomic(subject)) return std::nullopt;
  return some_access_facts(subject, "bits scope")
      .set("space", spaces_reached_by(subject.statement));
}

std::optional<Facts> as_atomic_of_unknown_operation(const Subject& subject) {
  if (as_atomic(subject) || subject.statement.has("ARRIVE")) return std::nullopt;
  return Facts().set("space", spaces_reached_by(subject.statement));
}

// An atomic whose result is not used brings nothing into the thread.
std::optional<Facts> as_atomic_load(const Subject& subject) {
  const std::optional<Facts> atomic = as_atomic(subject);
  return atomic && atomic->find("used")->value == "true" ? as_atomic_store(subject) : std::nullopt;
}

// Returns the types that a compare-and-swap may update, to judge by the floating-point arithmetic
// before it in its block. Halves may be computed as floats. With no such arithmetic it may be any.
std::string_view types_updated_by(const Subject& swap) {
  const code::FlowGraph& graph = swap.flow.graph();
  const auto block = graph.block_of(swap.index);
  std::set<std::string_view> types;
  for (code::Index at = block ? graph.blocks[*block].first : swap.index; at < swap.index; ++at) {
    const Statement statement = swap.flow.code().parse(at);
    if (const auto facts = float_facts(statement)) types.insert(facts->find("type")->value);
  }
  if (types.size() != 1) return {};
  return *types.begin() == "f32" ? "f32/f16/bf16" : *types.begin();
}

std::optional<Facts> as_retried_swap(const Subject& subject) {
  const bool swaps = subject.statement.has("CAS") || subject.statement.has("CAST");
  if (!swaps || !is_retried(subject)) return std::nullopt;
  Facts facts = some_access_facts(subject, "bits");
  if (const std::string_view types = types_updated_by(subject); !types.empty())
    facts.set("type", types);
  return facts.set("space", spaces_reached_by(subject.statement));
}

// Bank 3 holds __constant__ variables. The other banks are the compiler's own.
std::optional<Facts> as_constant_operand(const Subject& subject) {
  constexpr std::int64_t kUserBank = 3;
  const std::vector<Operand>& operands = subject.statement.operands;
  const auto constant = std::ranges::find_if(operands, [](const Operand& operand) {
    return operand.kind == OperandKind::kConstant && operand.bank == kUserBank;
  });
  if (constant == operands.end() || space_of(subject.statement.opcode) == "constant")
    return std::nullopt;
  return Facts().operand("address", &*constant);
}

// A constant load can also go through a pointer, in place of a bank.
std::optional<Facts> as_load_through_pointer(const Subject& subject) {
  const bool has_pointer = std::ranges::any_of(subject.statement.operands, [](const Operand& one) {
    return one.kind == OperandKind::kAddress || one.name == "cx";
  });
  return has_pointer ? as_load(subject) : std::nullopt;
}

std::optional<Facts> as_reader_of_descriptor(const Subject& subject) {
  return stand_in_if(std::ranges::count(subject.statement.operands, "gdesc", &Operand::name) > 0);
}

// Memory, and the lanes of a warp, can add and compare too.
std::optional<Facts> as_arithmetic_elsewhere(const Subject& subject) {
  const Statement& statement = subject.statement;
  const std::string_view operation = reduction_in(statement);
  if (operation.empty()) return std::nullopt;
  Facts facts;
  facts.set(Facts::kIntent, operation);
  if (statement.opcode == "UTMAREDG") return facts;
  const std::string_view type =
      by_modifier(statement,
                  "F64=f64 F32=f32 F32x2=f32 F32x4=f32 F16=f16 F16x2=f16 F16x4=f16 F16x8=f16 "
                  "BF16=bf16 BF16x2=bf16 BF16x4=bf16 BF16x8=bf16 64=i64 S64=i64 U64=i64",
                  "i32");
  // min() and max() are about floating point alone.
  if (type.starts_with('i') && operation != "add") return std::nullopt;
  return facts.set("type", type);
}

std::optional<Facts> as_integer_sum_elsewhere(const Subject& subject) {
  const std::optional<Facts> facts = as_arithmetic_elsewhere(subject);
  const Facts::Fact* type = facts ? facts->find("type") : nullptr;
  if (type == nullptr || !type->value.starts_with('i')) return std::nullopt;
  return Facts().set("bits", type->value.substr(1));
}

// a * 1 + c is a sum, and a * b + -0 is a product.
std::optional<Facts> as_degenerate_fma(const Subject& subject) {
  const std::vector<Operand>& operands = subject.statement.operands;
  if (operands.size() != 4) return std::nullopt;
  const bool adds = operands[2].kind == OperandKind::kFloat && std::abs(operands[2].real) == 1 &&
                    !operands[3].is_zero_register();
  if (!adds && !(operands[3].is_zero_register() && operands[3].decoration.negated))
    return std::nullopt;
  return Facts()
      .set(Facts::kIntent, adds ? "add" : "mul")
      .set("type", subject.statement.opcode == "DFMA" ? "f64" : "f32");
}

// A product counts as multiply-adds of its inputs' type, with tf32 as f32.
std::optional<Facts> as_product_of_inputs(const Subject& subject) {
  const std::optional<Facts> product = facts_as("mma", subject);
  if (!product) return std::nullopt;
  const Facts::Fact* type = product->find("type");
  if (type->value == "tf32") return Facts().set("type", "f32");
  if (type->maybe.starts_with("f16")) return Facts().set("type", "f16/bf16/f32");
  return Facts().set("type", type->value, type->maybe);
}

// mma() names only the wider type of a mixed pair.
std::optional<Facts> as_mixed_product(const Subject& subject) {
  const std::optional<Facts> product = facts_as("mma", subject);
  if (!product) return std::nullopt;
  const std::string_view narrowest = by_modifier(subject.statement, "E2M1=fp4 E2M3=fp6 E3M2=fp6");
  if (narrowest.empty()) return std::nullopt;
  return Facts().set("type", narrowest).add(*product);
}

std::optional<Facts> as_mixed_precision(const Subject& subject) {
  const Statement& statement = subject.statement;
  if (statement.opcode.starts_with('H') && !statement.has("F32")) return std::nullopt;
  return Facts().set("from", by_modifier(statement, "BF16=bf16 BF16_V2=bf16", "f16"));
}

bool has_integer(const Statement& statement, std::int64_t value) {
  return std::ranges::any_of(statement.operands, [&](const Operand& operand) {
    return operand.kind == OperandKind::kInteger && operand.integer == value;
  });
}

// A bfloat16 is the upper half of a float, so it is widened by putting it there.
std::optional<Facts> as_upper_half(const Subject& subject) {
  const Statement& statement = subject.statement;
  const std::string_view opcode = statement.opcode;
  if (opcode.ends_with("IMAD")) return stand_in_if(has_integer(statement, 0x10000));
  if (opcode.ends_with("SHF")) return stand_in_if(statement.has("L") && has_integer(statement, 16));
  if (opcode.ends_with("LOP3")) return stand_in_if(has_integer(statement, 0xffff0000));
  return stand_in_if(statement.operands.size() == 4 && statement.operands[1].is_zero_register() &&
                     (has_integer(statement, 0x5410) || has_integer(statement, 0x7610)));
}

std::optional<Facts> as_upper_half_of_float(const Subject& subject) {
  if (!as_upper_half(subject)) return std::nullopt;
  return stand_in_if(
      std::ranges::any_of(subject.flow.readers(subject.index), [&](const code::Reader& reader) {
        return base::has_item(
            "FADD FMUL FFMA FADD2 FMUL2 FFMA2 FMNMX FMNMX3 FSETP MUFU F2F F2FP F2I",
            subject.flow.code().instructions[reader.index].opcode);
      }));
}

std::optional<Facts> as_sign_extension(const Subject& subject) {
  const Statement& statement = subject.statement;
  if (statement.opcode.ends_with("SGXT")) return Facts().set("from", "s8/u8/s16/u16");
  const bool permutes = statement.opcode.ends_with("PRMT");
  if (permutes ? has_integer(statement, 0x8880) : statement.has("S8"))
    return Facts().set("from", "s8");
  if (permutes ? has_integer(statement, 0x9910) : statement.has("S16"))
    return Facts().set("from", "s16");
  return std::nullopt;
}

std::optional<Facts> as_shift_by_product(const Subject& subject) {
  const std::vector<Operand>& operands = subject.statement.operands;
  if (operands.size() != 4 || subject.statement.has("HI") || operands[3].is_zero_register() ||
      operands[2].kind != OperandKind::kInteger || operands[2].integer < 2 ||
      !std::has_single_bit(static_cast<std::uint64_t>(operands[2].integer)))
    return std::nullopt;
  return Facts()
      .operand("dst", &operands.front())
      .operand("index", &operands[1])
      .operand("base", &operands[3]);
}

// The compiler also sets a register with 0 * 0 + constant, and clears a pair from SRZ.
std::optional<Facts> as_constant_move(const Subject& subject) {
  const Statement& statement = subject.statement;
  const std::vector<Operand>& operands = statement.operands;
  if (operands.size() < 2) return std::nullopt;
  if (statement.opcode == "HFMA2") {
    if (operands.size() < 4 || !operands[1].is_zero_register() || !operands[2].is_zero_register())
      return std::nullopt;
    return Facts().set("bits", "32").operand("dst", &operands.front());
  }
  if (statement.opcode != "MOV64IUR" && operands[1].name != "SRZ") return std::nullopt;
  return Facts().set("bits", statement.has("32") ? "32" : "64").operand("dst", &operands.front());
}

std::optional<Facts> as_barrier_in_memory(const Subject& subject) {
  const std::optional<Facts> mbarrier = facts_as("mbarrier", subject);
  if (!mbarrier || mbarrier->find("step")->value == "init") return std::nullopt;
  if (subject.statement.opcode != "SYNCS")
    return Facts().set("kind", "sync/arrive").set("scope", "block");
  return Facts().set("kind", mbarrier->find("step")->value == "wait" ? "sync" : "arrive");
}

std::optional<Facts> as_old_mbarrier(const Subject& subject) {
  return stand_in_if(subject.flow.code().arch.number < 90 && facts_as("mbarrier", subject));
}

// A fence that only acquires empties the L1 cache. A full fence does that after its MEMBAR.
std::optional<Facts> as_acquiring_fence(const Subject& subject) {
  constexpr code::Index kLongestFence = 12;
  const auto here = subject.flow.code().instructions.begin() + subject.index;
  const auto earlier = std::ranges::subrange(here - std::min(subject.index, kLongestFence), here);
  return stand_in_if(subject.statement.has("IVALL") &&
                     std::ranges::count(earlier, "MEMBAR", &code::Instruction::opcode) == 0);
}

std::optional<Facts> as_block_vote(const Subject& subject) {
  return stand_in_if(subject.statement.has("RED"));
}

constexpr std::string_view kAtomicOpcodes = "ATOM ATOMG ATOMS RED REDG REDAS SUATOM SURED";
constexpr std::string_view kReducingOpcodes =
    "ATOM ATOMG ATOMS RED REDG REDAS SUATOM SURED UBLKRED UTMAREDG LDGMC REDUX CREDUX LDTM";
constexpr std::string_view kProductOpcodes =
    "HMMA DMMA QMMA OMMA HGMMA QGMMA UTCHMMA UTCQMMA UTCOMMA";
constexpr std::string_view kHalfMovers = "IMAD UIMAD SHF USHF LOP3 ULOP3 PRMT UPRMT";

constexpr std::string_view kGeneric = "an access through a generic address";
constexpr std::string_view kAsyncCopy = "an asynchronous copy";
constexpr std::string_view kBulkCopy = "a bulk copy";
constexpr std::string_view kTensorCore = "a tensor-core instruction";

constexpr auto kStandInRules = std::to_array<StandInRule>({
    // Memory.
    {"load", "LD", kGeneric, "space=global/shared/constant", as_load},
    {"store", "ST", kGeneric, "space=global/shared", as_store},
    {"load", "LD", kGeneric, "space=local", as_load, {}, true},
    {"store", "ST", kGeneric, "space=local", as_store, {}, true},
    {"load", "LDGSTS", kAsyncCopy, "space=global signed=false uniform=false matrix=false",
     as_async_copy},
    {"store", "LDGSTS", kAsyncCopy, "space=shared matrix=false", as_async_copy},
    {"load", "UBLKCP UBLKRED", kBulkCopy, "bits=128/256/widest matrix=false",
     as_bulk_copy<kSource>},
    {"store", "UBLKCP UBLKRED", kBulkCopy, "bits=128/256/widest matrix=false",
     as_bulk_copy<kDestination>},
    {"load", "UTMALDG", kBulkCopy, "space=global bits=128/256/widest matrix=false"},
    {"store", "UTMALDG UMEMSETS UGETNEXTWORKID", kBulkCopy,
     "space=shared bits=128/widest matrix=false"},
    {"load", "UTMASTG UTMAREDG", kBulkCopy, "space=shared bits=128/widest matrix=false"},
    {"store", "UTMASTG UTMAREDG", kBulkCopy, "space=global bits=128/256/widest matrix=false"},
    {"load", "TEX TLD TLD4 TXD SULD", "a read of a texture or a surface",
     "space=global uniform=false matrix=false"},
    {"store", "SUST", "a write to a surface", "space=global matrix=false"},
    {"load", "LDGMC", "a load from several GPUs", "space=global uniform=false matrix=false"},
    {"load", kAtomicOpcodes, "an atomic", "readonly=false signed=false uniform=false matrix=false",
     as_atomic_load},
    {"store", kAtomicOpcodes, "an atomic", "matrix=false", as_atomic_store},
    {"load", "HGMMA IGMMA QGMMA BGMMA UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCCP", kTensorCore,
     "space=shared bits=128/widest", as_reader_of_descriptor},
    {"load", "UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCSHIFT", kTensorCore, "space=tensor bits=-"},
    {"store", "UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCSHIFT UTCCP", kTensorCore, "space=tensor bits=-"},
    {"load", "LDC LDCU ULDC", "a constant load through a pointer", "space=global",
     as_load_through_pointer},
    {"load", "*", "an instruction with a constant operand", "space=constant", as_constant_operand,
     "space"},
    {"spill", "STL LDL STS LDS",
     "an access in code whose spills are not marked (a listing, or a toolkit before CUDA 12.6)", "",
     as_unmarked_spill},
    {"spill", "STL LDL STS LDS",
     "an access in a function that may have more spills than ptxas can mark (8,191)", "",
     as_spill_beyond_marks},
    {"spill", "STL LDL", "a register that a function saves for its caller", "", as_saved_register},
    // Atomics.
    {"atomic reduction", "ATOM", kGeneric, "space=global/shared", as_atomic},
    {"atomic reduction load store", kAtomicOpcodes, "an atomic whose operation Assay does not know",
     "", as_atomic_of_unknown_operation},
    {"atomic reduction", "SUATOM SURED", "an atomic on a surface", "space=global", as_atomic},
    {"atomic reduction", "UBLKRED UTMAREDG", "a bulk reduction",
     "native=true used=false tested=false retried=false", as_bulk_reduction},
    {"atomic reduction", "ATOM ATOMG ATOMS SUATOM", "a compare-and-swap loop",
     "operation=add/min/max/inc/dec/and/or/xor/exchange native=false tested=false retried=false",
     as_retried_swap},
    // Arithmetic. A fused multiply-add is neither a sum nor a product, so that fusion can be
    // checked.
    {"add min max", kReducingOpcodes, "a reduction", "", as_arithmetic_elsewhere},
    {"add_part", kReducingOpcodes, "a reduction", "first=true last=true", as_integer_sum_elsewhere},
    {"add mul", "FFMA UFFMA DFMA", "a multiply-add with a neutral operand",
     "packed=false scalar=true", as_degenerate_fma},
    {"add", "FSWZADD", "a sum across lanes", "type=f32"},
    {"add", "VIADDMNMX", "a sum that is then clamped", "type=i32"},
    {"add", "QADD4", "a packed sum", "type=fp8 packed=true scalar=false"},
    {"mul", "QMUL4", "a packed product", "type=fp8 packed=true scalar=false"},
    {"fma", "QFMA4", "a packed multiply-add", "type=fp8 packed=true scalar=false"},
    {"fma", kProductOpcodes, kTensorCore, "scalar=false packed=true", as_product_of_inputs},
    {"mma", "QMMA", "a product of mixed types", "", as_mixed_product},
    {"shift_add", "IMAD UIMAD", "a multiply-add by a power of two", "", as_shift_by_product},
    {"move", "HFMA2 CS2R CS2UR MOV64IUR", "another way to set a register", "", as_constant_move},
    {"convert", "FHADD UFHADD FHFMA UFHFMA HADD2 HMUL2 HFMA2", "arithmetic of mixed precision",
     "to=f32", as_mixed_precision},
    {"convert", kHalfMovers, "a move into the upper half of a register", "from=bf16 to=f32",
     as_upper_half, "from"},
    {"convert", kHalfMovers, "a move into the upper half of a float", "from=bf16 to=f32",
     as_upper_half_of_float},
    {"convert", "SGXT USGXT PRMT UPRMT LD LDG LDS LDL LDC LDCU ULDC", "an extension of the sign",
     "to=s16/u16/s32/u32", as_sign_extension, "from"},
    // Synchronisation and control.
    {"barrier", "SYNCS ATOMS ARRIVES", "a barrier in shared memory", "", as_barrier_in_memory},
    {"mbarrier", "UTCBAR", "an arrival that the tensor cores make", "step=arrive"},
    {"mbarrier", "ATOMS ARRIVES", "part of an mbarrier whose other steps are plain accesses",
     "step=init/wait", as_old_mbarrier},
    {"fence", "CCTL", "a fence that only acquires", "order=acq_rel scope=device/system",
     as_acquiring_fence},
    {"shuffle", "REDUX CREDUX MOVM FSWZADD", "an exchange between lanes", ""},
    {"vote", "MATCH", "a comparison between lanes", ""},
    {"vote", "BAR", "a vote of the whole block", "mode=any/all", as_block_vote},
    {"call", "JMP JMX JMXU", "a jump that may leave the function", ""},
});

}  // namespace

std::span<const StandInRule> sass_stand_ins() { return kStandInRules; }

}  // namespace assay::match
