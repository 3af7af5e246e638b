// Lint's rules about values that left the registers: spills, local arrays and copied parameters.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/lint/sass/rules.hpp"
#include "sass/isa/operand_widths.hpp"

namespace assay::analysis {

using binary::Function;
using code::Flow;
using code::Index;

namespace {

Places without(const Places& places, const Places& left_out) {
  Places rest;
  std::ranges::set_difference(places, left_out, std::back_inserter(rest));
  return rest;
}

// Newer toolkits mark each spill, whether it goes to local or to shared memory.
Places marked_spills(const Function& function, const code::Code& code) {
  std::set<Index> marked;
  for (const std::uint32_t offset : binary::spill_offsets(function.attributes)) {
    if (const auto index = code.index_at(offset)) marked.insert(*index);
  }
  return {marked.begin(), marked.end()};
}

// Returns the bytes of the frame from the first of these accesses to the end of the last.
std::uint64_t frame_bytes_spanned(const Places& accesses, const code::Code& code) {
  std::set<std::int64_t> bounds;
  for (const Index index : accesses) {
    const code::Statement statement = code.parse(index);
    const auto address =
        std::ranges::find(statement.operands, code::OperandKind::kAddress, &code::Operand::kind);
    if (!base::has_item("LDL STL", statement.opcode) || address == statement.operands.end())
      continue;
    bounds.insert({address->integer, address->integer + sass::access_bits(statement) / 8});
  }
  return bounds.empty() ? 0 : static_cast<std::uint64_t>(*bounds.rbegin() - *bounds.begin());
}

// Adds the local stores that write the value of `writer` unchanged, or only repacked.
void add_stores_of(Index writer, Flow& flow, std::set<Index>& stores, int repackings) {
  for (const code::Reader& reader : flow.readers(writer)) {
    const code::Instruction& use = flow.code().instructions[reader.index];
    if (use.opcode == "STL") stores.insert(reader.index);
    if (repackings > 0 && use.opcode.ends_with("PRMT"))
      add_stores_of(reader.index, flow, stores, repackings - 1);
  }
}

struct ParameterCopy {
  binary::Parameter parameter;
  Places stores;
};

// A parameter is copied if it is no scalar, and most of it goes straight to the stack.
std::optional<ParameterCopy> parameter_copy(const Function& function, Flow& flow,
                                            const Places& spills) {
  constexpr std::uint32_t kLargestScalar = 8;
  static const RulePattern kReads("load(constant) | move(src=c[0x0][_])");
  const binary::LaunchInfo launch = binary::launch_info(function.attributes);
  const auto could_be_copied = [&](const binary::Parameter& parameter) {
    return parameter.size > kLargestScalar && parameter.size / 2 <= function.frame_bytes;
  };
  if (std::ranges::none_of(launch.parameters, could_be_copied)) return std::nullopt;
  std::map<const binary::Parameter*, std::set<Index>> stores;
  for (const Index index : kReads.starts_in(flow)) {
    const code::Statement read = flow.code().parse(index);
    for (const code::Operand& operand : read.operands) {
      const binary::Parameter* parameter = parameter_read_by(operand, launch);
      if (parameter != nullptr && could_be_copied(*parameter))
        add_stores_of(index, flow, stores[parameter], 3);
    }
  }
  for (const auto& [parameter, written] : stores) {
    const Places copying = without({written.begin(), written.end()}, spills);
    if (frame_bytes_spanned(copying, flow.code()) * 2 > parameter->size)
      return ParameterCopy{*parameter, copying};
  }
  return std::nullopt;
}

struct StackUse {
  Places spills;
  Places arrays;
  std::optional<ParameterCopy> copy;
};

StackUse stack_use(const Function& function, Flow& flow) {
  static const RulePattern kAny("load(local) | store(local)");
  static const RulePattern kFixed("load(local, address=R1) | store(local, address=R1)");
  static const RulePattern kLoads("load(local)");
  const code::Code& code = flow.code();
  StackUse use = {marked_spills(function, code)};
  const Places unmarked = without(kAny.starts_in(flow), use.spills);
  if (unmarked.empty()) return use;
  // Stores that nothing here loads are arguments for a callee, most often for printf.
  const bool only_stores = without(kLoads.starts_in(flow), use.spills).empty();
  if (only_stores && std::ranges::count(function.callees, "vprintf") > 0) return use;
  use.copy = parameter_copy(function, flow, use.spills);
  if (only_stores && !use.copy) return use;
  // The array by which sin() and its kin reduce huge arguments is small, and is hardly ever used.
  constexpr std::uint64_t kReductionFrame = 48;
  const std::uint64_t spilled_bytes = frame_bytes_spanned(use.spills, code);
  if (!use.copy && function.frame_bytes <= kReductionFrame + spilled_bytes &&
      reduces_trigonometric_arguments(function, code))
    return use;
  // With an indexed array in the frame, accesses at fixed places may be its elements.
  if (use.copy || !without(unmarked, kFixed.starts_in(flow)).empty()) {
    use.arrays = unmarked;
  } else if (use.spills.empty() || code.may_lack_spills) {
    use.spills.insert(use.spills.end(), unmarked.begin(), unmarked.end());
    std::ranges::sort(use.spills);
  }
  return use;
}

std::string spill_advice(const Function& function, Flow& flow) {
  constexpr std::uint64_t kMostRegisters = 255;
  constexpr std::uint64_t kRegistersOfABlock = 65536;
  constexpr std::uint64_t kGranule = 8;
  constexpr std::uint64_t kReserved = 2;
  static const RulePattern kReallocation("USETMAXREG");
  if (kReallocation.is_in(flow))
    return "give this warpgroup more registers with setmaxnreg, or keep fewer values live";
  const std::uint64_t registers = function.resources
                                      ? function.resources->registers
                                      : flow.data_flow().usage().front().span + kReserved;
  if (registers + kReserved >= kMostRegisters) {
    return "a thread can have no more registers, so keep fewer values live, for instance with "
           "smaller tiles or less unrolling";
  }
  const binary::LaunchInfo launch = binary::launch_info(function.attributes);
  const std::optional<std::uint64_t> threads = launch.thread_limit();
  if (threads && (registers + kGranule) * *threads > kRegistersOfABlock) {
    return fmt::format(
        "a block of {} threads can have no more registers, so use smaller blocks or keep fewer "
        "values live",
        *threads);
  }
  const bool has_limit = threads || launch.max_registers.value_or(0) < kMostRegisters;
  return fmt::format(
      "{} or keep fewer values live",
      has_limit ? "raise the register limit (__launch_bounds__, __maxnreg__, -maxrregcount)"
                : "let the compiler use more registers, with __launch_bounds__(THREADS, 1),");
}

}  // namespace

Cost find_spills(const Function& function, Flow& flow) {
  Places places = stack_use(function, flow).spills;
  // Outside loops, a device function only saves registers for its caller, which is no spill.
  std::erase_if(places, [&](Index index) {
    return !function.is_kernel && flow.shared_loop_depth(index, index) == 0;
  });
  if (places.empty()) return {};
  const bool all_shared = std::ranges::all_of(places, [&](Index index) {
    return base::has_item("LDS STS", flow.code().instructions[index].opcode);
  });
  return {
      std::move(places),
      all_shared ? "access to a register spilled to shared memory" : "access to a spilled register",
      all_shared ? "accesses to registers spilled to shared memory"
                 : "accesses to spilled registers",
      spill_advice(function, flow)};
}

Cost find_local_arrays(const Function& function, Flow& flow) {
  constexpr std::string_view kArrayAdvice =
      "index it with constants, for instance by unrolling, or move it to shared memory";
  StackUse use = stack_use(function, flow);
  if (!use.copy) {
    return {std::move(use.arrays), "access to an array in local memory",
            "accesses to an array in local memory", std::string(kArrayAdvice)};
  }
  const binary::Parameter& parameter = use.copy->parameter;
  std::string advice = fmt::format(
      "kernel parameter {} ({} bytes) is copied to the stack, because it is written or its address "
      "is taken; if it is only read, declare it const __grid_constant__",
      parameter.ordinal + 1, parameter.size);
  constexpr std::uint64_t kPadding = 64;
  if (function.frame_bytes >
      parameter.size + frame_bytes_spanned(use.spills, flow.code()) + kPadding)
    advice += fmt::format(". The stack holds more besides; if that is an array, {}", kArrayAdvice);
  return {std::move(use.arrays), "access to local memory", "accesses to local memory", advice};
}

}  // namespace assay::analysis
