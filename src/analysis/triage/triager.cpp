#include "analysis/triage/triager.hpp"

#include "analysis/kernel/quantities.hpp"
#include "analysis/step/kernel_kinds.hpp"
#include "analysis/triage/code_causes.hpp"
#include "analysis/triage/counters.hpp"

namespace assay::analysis {
namespace {

bool is_served_by_l2(const MetricSource& metric) {
  constexpr double kSmallShare = 0.1;
  const auto sectors = metric("l2_read_sectors");
  const auto from_dram = metric("dram_read_bytes");
  return sectors && from_dram && *from_dram < kSmallShare * *sectors * rules::kSectorBytes;
}

// Returns the advice of ncu's own rules, which its details page has even without most counters.
std::vector<std::string> advice_of_ncu(const run::Run& run, const run::Work& launch) {
  std::vector<std::string> advice;
  if (!run.is_profile()) return advice;
  run::SqlStatement row = run.database().query(
      "SELECT rule, message, min(rowid) AS place FROM rules WHERE launch_id = ? AND kind IN "
      "('optimization', 'warning') "
      "AND message NOT GLOB '*could not be found*' GROUP BY rule ORDER BY place",
      launch.id);
  while (row.next()) {
    const std::string_view message = row.text(1);
    advice.push_back(fmt::format("{}: {}", row.text(0), message.substr(0, message.find(". "))));
  }
  return advice;
}

// Returns the percentage in ncu's "... excessive sectors (75% of the total 33554432 sectors)".
std::optional<double> excess_in_rule_of_ncu(const run::Run& run, const run::Work& launch) {
  if (!run.is_profile()) return std::nullopt;
  run::SqlStatement row = run.database().query(
      "SELECT CAST(substr(message, instr(message, '(') + 1) AS INTEGER) FROM rules WHERE launch_id "
      "= ? AND rule = 'UncoalescedGlobalAccess' AND message GLOB '* excessive sectors (*%*'",
      launch.id);
  return row.next() ? std::optional(static_cast<double>(row.integer(0))) : std::nullopt;
}

// Returns the kernel's stack, or the known part of one that has no bound. That part may be 0, as
// with recursion, which must not clear the kernel.
std::optional<std::uint64_t> least_stack(const binary::Function* function) {
  if (function == nullptr || !function->resources) return std::nullopt;
  if (const auto whole = bounded_stack(*function)) return whole;
  const auto part =
      std::max<std::uint64_t>(function->resources->stack_bytes.value_or(0), function->frame_bytes);
  return part > 0 ? std::optional(part) : std::nullopt;
}

double total_of(const ByOffset& values) {
  double total = 0;
  for (const auto& [offset, value] : values) total += value;
  return total;
}

// A profile keeps the values of the kernel's own instructions. If those ran far less than the whole
// launch, the hottest of them is not where the time went.
bool runs_in_other_functions(run::MetricReader& reader, const run::Work& launch) {
  constexpr double kLeastOwnShare = 0.8;
  const double own = total_of(reader.by_instruction(launch.id, rules::kExecuted));
  return own > 0 && own < kLeastOwnShare * reader.value(launch.id, rules::kExecuted).value_or(0);
}

// Rewords the advice for a library's kernel, or for a cause whose lines are not known. The cause's
// places are the last of `entry`.
void fit_next_step(Cause& cause, const TriagedLaunch& entry, std::string_view kernel,
                   bool runs_elsewhere) {
  if (entry.is_vendors && !entry.diagnosis.is_at_limit) {
    cause.next_step =
        base::contains(kernel, "elementwise_kernel")
            ? "this is one of PyTorch's elementwise kernels, so change the call: fuse it with "
              "its neighbours, as torch.compile does, or give it contiguous tensors of one type"
            : "this is a kernel of a library, so change the call: batch it, or give it other "
              "shapes, layouts or types";
  } else if (runs_elsewhere && !cause.per_instruction.empty()) {
    cause.next_step +=
        "; the kernel runs in separately compiled functions, so to find the lines, build with "
        "-dlto or without -rdc";
  } else if (cause.id == "local_memory" && entry.places.back().empty()) {
    cause.next_step += "; to find the lines, lint the binary that holds the kernel";
  }
}

}  // namespace

Triager::Triager(const run::Run& run, const TriageOptions& options)
    : run_(run), options_(options), reader_(run, run::GuessIdle::kAlways), code_(run) {
  if (!options.binary.empty()) binary_.emplace(options.binary);
}

void Triager::read_ahead(std::span<const TriagedLaunch> entries) {
  std::vector<code::FunctionInFile> kernels;
  std::set<const binary::Function*> seen;
  for (const TriagedLaunch& entry : entries) {
    const StoredCode::Kernel kernel = stored_kernel(entry.launch);
    if (kernel.function != nullptr && seen.insert(kernel.function).second &&
        (options_.disassembles || !is_vendor_kernel(run_.name_of(entry.launch))))
      kernels.push_back({kernel.program, kernel.function});
  }
  try {
    disassembler_.read(kernels, {}, [](std::size_t, const code::Code&) {});
  } catch (const Error&) {
    return;  // each kernel is read again by itself, which deals with the error
  }
}

RooflineSum Triager::diagnose(TriagedLaunch& entry) {
  const run::Work& launch = entry.launch;
  const LaunchFacts facts = facts_of(run_, launch);
  const StoredCode::Kernel stored = stored_kernel(launch);
  const StoredCode::Kernel kernel =
      stored.function != nullptr ? stored : kernel_in_binary(launch, facts);
  entry.is_vendors = is_vendor_kernel(run_.name_of(launch));
  const KernelReading& code = reading_of(kernel, entry);
  const std::vector<const Advice*> advice =
      advice_that_ran(code, reader_.by_instruction(launch.id, rules::kExecuted));

  Known fallback = without_counters(launch, facts, kernel.function);
  if (code.uses_warpgroups() || names_asynchronous_products(run_.name_of(launch)))
    fallback["code_shows_warpgroups"] = 1;
  if (const auto percent = excess_in_rule_of_ncu(run_, launch))
    fallback["excessive_sectors_by_ncu"] = percent;
  for (const Advice* one : run_.is_profile() ? advice : std::vector<const Advice*>())
    fallback[fmt::format("code_shows_{}", one->id)] = 1;
  Known known;
  const MetricSource metric = [&](std::string_view name) {
    if (const auto found = known.find(name); found != known.end()) return found->second;
    std::optional<double> value = reader_.value(launch.id, name);
    if (const auto other = fallback.find(name); !value && other != fallback.end())
      value = other->second;
    return known.emplace(name, value).first->second;
  };
  entry.diagnosis = find_causes(metric);
  if (entry.is_vendors && !run_.is_profile()) entry.diagnosis.causes.clear();
  const bool runs_elsewhere = runs_in_other_functions(reader_, launch);
  for (Cause& cause : entry.diagnosis.causes) {
    entry.places.push_back(runs_elsewhere ? std::vector<HotSpot>()
                                          : places_of(cause, launch, code));
    fit_next_step(cause, entry, run_.name_of(launch), runs_elsewhere);
  }
  if (!entry.is_vendors)
    (run_.is_profile() ? join_advice : add_predicted_causes)(code, advice, entry);
  if (!run_.is_profile()) return {};

  if (!entry.diagnosis.not_measured.empty()) entry.advice_of_ncu = advice_of_ncu(run_, launch);
  if (options_.disassembles && !runs_elsewhere) {
    InstructionSamples samples;
    add_profiled_samples(reader_, launch.id, samples);
    entry.awaited =
        code.awaited(samples, total_of(reader_.by_instruction(launch.id, rules::kSamples)));
  }
  RooflineSum sum;
  sum.add(metric, entry.count);
  entry.roofline = sum.roofline();
  entry.is_served_by_l2 = is_served_by_l2(metric);
  return sum;
}

// Returns the metrics that the launch's shape and the binary show. In a shape, 0 means unknown.
Triager::Known Triager::without_counters(const run::Work& launch, const LaunchFacts& facts,
                                         const binary::Function* function) {
  const run::Shape& shape = facts.shape;
  const auto blocks = static_cast<double>(facts.blocks());
  const auto multiprocessors = static_cast<double>(facts.multiprocessors);
  Known known;
  if (shape.registers > 0) known["registers"] = shape.registers;
  if (facts.block_size() > 0) known["block_size"] = static_cast<double>(facts.block_size());
  if (blocks > 0) known["blocks"] = blocks;
  if (multiprocessors > 0) known["multiprocessors"] = multiprocessors;
  if (const auto stack = least_stack(function)) known["stack_bytes"] = static_cast<double>(*stack);
  const std::string& mangled = run_.kernels()[launch.kernel].mangled;
  if (std::ranges::any_of(base::split("6__half 7__half2 __nv_bfloat16 3c104Half 3c108BFloat16"),
                          [&](std::string_view type) { return base::contains(mangled, type); })) {
    known["takes_16_bit_floats"] = 1;
  }
  if (run_.is_profile() && !reader_.value(launch.id, "total_shared_bytes")) return known;
  known["total_shared_bytes"] = shape.static_shared_bytes + shape.dynamic_shared_bytes;
  if (!facts.occupancy) return known;
  const double percent = facts.occupancy->percent();
  known["theoretical_occupancy"] = percent;
  // Where the measured limit differs, it has a reason that the shape does not show.
  if (std::abs(reader_.value(launch.id, "theoretical_occupancy").value_or(percent) - percent) < 1) {
    for (const std::string_view limiter : facts.occupancy->limiters)
      known[fmt::format("limited_by_{}", limiter)] = 1;
  }
  if (blocks > 0 && multiprocessors > 0 && facts.occupancy->blocks > 0)
    known["waves"] = blocks / multiprocessors / static_cast<double>(facts.occupancy->blocks);
  return known;
}

// A trace with samples of the program counter holds the code that was sampled.
StoredCode::Kernel Triager::stored_kernel(const run::Work& launch) {
  const StoredCode::Kernel profiled = code_.kernel_of(launch);
  if (profiled.function != nullptr || !run_.fact(run::kPcPeriodKey)) return profiled;
  const std::string& mangled = run_.kernels()[launch.kernel].mangled;
  run::SqlStatement row = run_.database().query(
      "SELECT min(file_id), count(DISTINCT file_id) FROM gpu_function_rows WHERE mangled = ?",
      mangled);
  if (!row.next() || row.integer(1) != 1) return {};
  return code_.function_in(row.integer(0), mangled);
}

StoredCode::Kernel Triager::kernel_in_binary(const run::Work& launch, const LaunchFacts& facts) {
  if (!binary_ || !facts.arch) return {};
  for (const binary::Function* function : binary_->functions({&*facts.arch, 1})) {
    if (function->mangled == run_.kernels()[launch.kernel].mangled) return {&*binary_, function};
  }
  return {};
}

// A library's kernels are large and cannot be changed, so they are disassembled only on request.
const KernelReading& Triager::reading_of(const StoredCode::Kernel& kernel,
                                         const TriagedLaunch& entry) {
  const bool disassembles = !entry.is_vendors || options_.disassembles;
  return readings_
      .try_emplace({kernel.function, entry.launch.shape_id}, code_, kernel,
                   run_.shape(entry.launch.shape_id), disassembles ? &disassembler_ : nullptr,
                   options_.disassembles)
      .first->second;
}

ByOffset Triager::by_instruction(const run::Work& launch, std::string_view metric) {
  const auto less = [&](ByOffset values, double factor, std::string_view part) {
    const ByOffset parts = reader_.by_instruction(launch.id, part);
    for (auto& [offset, value] : values)
      value = std::max(factor * value - (parts.contains(offset) ? parts.at(offset) : 0), 0.0);
    return values;
  };
  if (metric == rules::kIdleLanes) {
    return less(by_instruction(launch, rules::kExecuted), rules::kWarp,
                "thread_inst_executed_true");
  }
  ByOffset values = reader_.by_instruction(launch.id, metric);
  // New warps wait at the first instruction for their turn, which says nothing about that line.
  return metric == rules::kSamples
             ? less(std::move(values), 1, "smsp__pcsamp_warps_issue_stalled_not_selected")
             : values;
}

std::vector<HotSpot> Triager::places_of(const Cause& cause, const run::Work& launch,
                                        const KernelReading& code) {
  if (cause.per_instruction.empty()) return {};
  ByOffset values = by_instruction(launch, cause.per_instruction);
  const bool has_own = total_of(values) > 0;
  if (!has_own) values = by_instruction(launch, rules::kSamples);
  ByOffset narrowed;
  if (!cause.instructions.empty()) {
    narrowed = code.matching(cause.instructions, values,
                             !has_own || base::contains(cause.per_instruction, "pcsamp"));
  } else if (has_own && cause.per_instruction == rules::kLoadWaits) {
    narrowed = code.blamed({{"long_scoreboard", values}});
  }
  const ByOffset& best = total_of(narrowed) > 0 ? narrowed : values;
  return code.hottest(best, total_of(best));
}

}  // namespace assay::analysis
