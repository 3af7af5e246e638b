#include "analysis/triage/triage.hpp"

#include "analysis/kernel/quantities.hpp"
#include "analysis/samples/instruction_samples.hpp"
#include "analysis/step/kernel_kinds.hpp"
#include "analysis/trace/launch_shape.hpp"
#include "analysis/triage/code_causes.hpp"
#include "analysis/triage/stalls.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace assay::analysis {
namespace {

using Known = std::map<std::string, std::optional<double>, std::less<>>;

std::optional<Roofline> roofline_of(const MetricSource& metric) {
  const auto single = metric("fp32_flops");
  const auto twice = metric("fp64_flops");
  const bool is_double = twice > single;
  const auto peak = metric(is_double ? "peak_fp64_flops" : "peak_fp32_flops");
  const auto bandwidth = metric("bandwidth");
  const auto peak_bandwidth = metric("peak_bandwidth");
  if (!single || !peak || !bandwidth || !peak_bandwidth || *peak_bandwidth <= 0)
    return std::nullopt;
  // These counts leave out the tensor cores, so they would misplace a kernel that works on them.
  constexpr double kTensorPercent = 5;
  if (metric("tensor_pipe") > kTensorPercent) return std::nullopt;
  Roofline place = {is_double ? "fp64" : "fp32",
                    std::max(*single, twice.value_or(0)),
                    *bandwidth,
                    std::nullopt,
                    *peak / *peak_bandwidth,
                    *peak};
  if (*bandwidth > 0) {
    place.intensity = place.flops / *bandwidth;
    place.roof = std::min(*peak, place.flops / *bandwidth * *peak_bandwidth);
  }
  return place;
}

bool is_served_by_l2(const MetricSource& metric) {
  constexpr double kSectorBytes = 32;
  constexpr double kSmallShare = 0.1;
  const auto sectors = metric("l2_read_sectors");
  const auto from_dram = metric("dram_read_bytes");
  return sectors && from_dram && *from_dram < kSmallShare * *sectors * kSectorBytes;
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

// Returns the advice to lint. It names a command only if the file holds the kernel's code.
std::string lint_step(bool lacks_code, const std::string& file) {
  if (std::error_code ignored; lacks_code || !std::filesystem::exists(file, ignored))
    return "; to find the lines, lint the binary that holds the kernel";
  return fmt::format("; `{}` finds the lines", base::command_text({"assay", "lint", file}));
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

class Triager {
 public:
  Triager(const run::Run& run, const TriageOptions& options)
      : run_(run), options_(options), reader_(run), code_(run) {
    if (!options.binary.empty()) binary_.emplace(options.binary);
  }

  void diagnose(TriagedLaunch& entry) {
    const run::Work& launch = entry.launch;
    const StoredCode::Kernel kernel = code_.kernel_of(launch);
    Known known;
    const LaunchFacts facts = facts_of(run_, launch);
    const StoredCode::Kernel held = kernel.function != nullptr ? kernel : sampled_kernel(launch);
    const binary::Function* stored = held.function;
    const binary::Function* function =
        stored == nullptr && facts.arch ? find_in_binary(launch, *facts.arch) : stored;
    const Known fallback = without_counters(launch, facts, function);
    const MetricSource metric = [&](std::string_view name) {
      if (const auto found = known.find(name); found != known.end()) return found->second;
      std::optional<double> value = reader_.value(launch.id, name);
      if (const auto other = fallback.find(name); !value && other != fallback.end())
        value = other->second;
      return known.emplace(name, value).first->second;
    };
    entry.diagnosis = find_causes(metric);
    entry.is_vendors = is_vendor_kernel(run_.name_of(launch));
    if (entry.is_vendors && !run_.is_profile()) entry.diagnosis.causes.clear();
    entry.roofline = roofline_of(metric);
    entry.is_served_by_l2 = is_served_by_l2(metric);
    if (!entry.diagnosis.not_measured.empty()) entry.advice_of_ncu = advice_of_ncu(run_, launch);
    for (Cause& cause : entry.diagnosis.causes) {
      entry.places.push_back(hot_spots(launch, cause.per_instruction, kernel));
      if (entry.is_vendors) {
        cause.next_step =
            "this is a kernel of a library, so change the call: batch it, or give it other "
            "shapes, layouts or types";
      } else if (cause.id == "local_memory") {
        cause.next_step +=
            lint_step(function == nullptr, stored != nullptr ? run_.name() : options_.binary);
      }
    }
    if (!run_.is_profile() && function != nullptr) {
      add_code_causes(code_,
                      binary_ && stored == nullptr ? StoredCode::Kernel{&*binary_, function} : held,
                      facts.shape, disassembler_ ? *disassembler_ : disassembler_.emplace(), entry);
    }
    if (options_.disassembles && kernel.function != nullptr)
      entry.awaited = awaited(launch, kernel);
  }

 private:
  // Returns the metrics that the launch's shape and the binary show. In a shape, 0 means unknown.
  Known without_counters(const run::Work& launch, const LaunchFacts& facts,
                         const binary::Function* function) {
    const run::Shape& shape = facts.shape;
    const auto blocks = static_cast<double>(facts.blocks());
    const auto multiprocessors = static_cast<double>(facts.multiprocessors);
    Known known;
    if (shape.registers > 0) known["registers"] = shape.registers;
    if (facts.block_size() > 0) known["block_size"] = static_cast<double>(facts.block_size());
    if (blocks > 0) known["blocks"] = blocks;
    if (multiprocessors > 0) known["multiprocessors"] = multiprocessors;
    if (const auto stack = least_stack(function))
      known["stack_bytes"] = static_cast<double>(*stack);
    if (run_.is_profile() && !reader_.value(launch.id, "total_shared_bytes")) return known;
    known["total_shared_bytes"] = shape.static_shared_bytes + shape.dynamic_shared_bytes;
    if (!facts.occupancy) return known;
    const double percent = facts.occupancy->percent();
    known["theoretical_occupancy"] = percent;
    // Where the measured limit differs, it has a reason that the shape does not show.
    if (std::abs(reader_.value(launch.id, "theoretical_occupancy").value_or(percent) - percent) <
        1) {
      for (const std::string_view limiter : facts.occupancy->limiters)
        known[fmt::format("limited_by_{}", limiter)] = 1;
    }
    if (blocks > 0 && multiprocessors > 0 && facts.occupancy->blocks > 0)
      known["waves"] = blocks / multiprocessors / static_cast<double>(facts.occupancy->blocks);
    return known;
  }

  // A trace with samples of the program counter holds the code that was sampled.
  StoredCode::Kernel sampled_kernel(const run::Work& launch) {
    if (!run_.fact(run::kPcPeriodKey)) return {};
    const std::string& mangled = run_.kernels()[launch.kernel].mangled;
    run::SqlStatement row = run_.database().query(
        "SELECT min(file_id), count(DISTINCT file_id) FROM gpu_function_rows WHERE mangled = ?",
        mangled);
    if (!row.next() || row.integer(1) != 1) return {};
    return code_.function_in(row.integer(0), mangled);
  }

  const binary::Function* find_in_binary(const run::Work& launch, binary::Architecture arch) {
    if (!binary_) return nullptr;
    for (const binary::Function* function : binary_->functions({&arch, 1})) {
      if (function->mangled == run_.kernels()[launch.kernel].mangled) return function;
    }
    return nullptr;
  }

  std::vector<HotSpot> hot_spots(const run::Work& launch, std::string_view metric,
                                 const StoredCode::Kernel& kernel) {
    std::vector<HotSpot> spots;
    double total = 0;
    for (const auto& [offset, value] : reader_.by_instruction(launch.id, metric)) {
      total += value;
      if (kernel.function == nullptr || offset < kernel.function->code_bytes)
        spots.push_back({offset, value});
    }
    return hottest(std::move(spots), total, kernel);
  }

  // Returns the instructions that warps waited for most, from Nsight Compute's samples.
  std::vector<HotSpot> awaited(const run::Work& launch, const StoredCode::Kernel& kernel) {
    InstructionSamples samples;
    add_profiled_samples(reader_, launch.id, samples);
    ByOffset blamed;
    with_code(kernel, [&](const code::Code& code) {
      code::Flow flow(code);
      blamed = blame_stalls(flow, samples);
    });
    double total = 0;
    for (const auto& [offset, count] :
         reader_.by_instruction(launch.id, "smsp__pcsamp_sample_count"))
      total += count;
    std::vector<HotSpot> spots;
    for (const auto& [offset, count] : blamed) {
      if (total > 0 && count >= kLeastBlame * total) spots.push_back({offset, count});
    }
    return hottest(std::move(spots), total, kernel);
  }

  std::vector<HotSpot> hottest(std::vector<HotSpot> spots, double total,
                               const StoredCode::Kernel& kernel) {
    std::ranges::stable_sort(spots, std::greater(), &HotSpot::share);
    spots.resize(std::min(spots.size(), kSpotsShown));
    for (HotSpot& spot : spots) spot.share /= total;
    if (spots.empty() || kernel.function == nullptr) return spots;
    const binary::SourceMap lines = kernel.program->source_map(*kernel.function);
    for (HotSpot& spot : spots) {
      const binary::SourceLocation location = binary::location_at(lines, spot.offset);
      if (!location.empty())
        spot.source_text = code_.source_line(spot.source.emplace(location.back()));
    }
    if (!options_.disassembles) return spots;
    with_code(kernel, [&](const code::Code& code) {
      for (HotSpot& spot : spots) {
        if (const auto at = code.index_at(spot.offset))
          spot.instruction = code.instructions[*at].text;
      }
    });
    return spots;
  }

  void with_code(const StoredCode::Kernel& kernel,
                 const std::function<void(const code::Code&)>& use) {
    kernel.program->read_code({&kernel.function, 1},
                              disassembler_ ? *disassembler_ : disassembler_.emplace(),
                              [&](std::size_t, const code::Code& code) { use(code); });
  }

  const run::Run& run_;
  const TriageOptions& options_;
  run::MetricReader reader_;
  StoredCode code_;
  std::optional<program::Program> binary_;
  std::optional<program::Disassembler> disassembler_;
};

std::vector<TinyKernels> worth_fusing(std::map<std::size_t, TinyKernels> by_node,
                                      const RangeTree& tree) {
  constexpr std::int64_t kFewest = 2;
  std::vector<TinyKernels> found;
  for (auto& [node, tiny] : by_node) {
    const bool has_range = node != RangeTree::kNoNode;
    if (tiny.count < kFewest * (has_range ? tree.nodes[node].instances : 1)) continue;
    tiny.range = has_range ? tree.nodes[node].path : "";
    found.push_back(std::move(tiny));
  }
  std::ranges::stable_sort(found, std::greater(), &TinyKernels::count);
  return found;
}

std::function<bool(const run::Work&)> in_steps(const run::Scope& scope,
                                               const std::optional<StepVerdict>& verdict) {
  if (!verdict || !scope.is_whole()) return [](const run::Work&) { return true; };
  std::map<run::Pid, std::vector<Interval>> windows;
  for (const Step& step : verdict->steps.all) {
    if (!windows.contains(step.pid)) windows[step.pid] = verdict->steps.time_of(step.pid);
  }
  return [windows](const run::Work& work) {
    const auto found = windows.find(work.moment.pid);
    return found != windows.end() && holds(found->second, work.start);
  };
}

}  // namespace

Triage triage(const TraceSubject& subject, const TriageOptions& options) {
  constexpr run::Time kTiny = 5000;
  const run::Run& run = subject.run();
  const RangeTree tree = gather_ranges(subject.scope());
  Triage result = {tree.nodes};
  std::ranges::stable_sort(result.ranges, std::greater(), &RangeNode::gpu_ns);
  const bool is_profile = run.is_profile();
  if (!is_profile) result.idle = summarise_idle_time(subject.scope());
  const Sites sites(run);
  if (!subject.has_kernel_filter()) result.verdict = judge_steps(subject.scope(), sites);
  const std::function<bool(const run::Work&)> is_in_steps =
      in_steps(subject.scope(), result.verdict);
  if (!subject.has_kernel_filter())
    result.operators = summarise_operators(subject.scope(), sites, is_in_steps);

  std::map<std::tuple<std::size_t, std::int64_t, std::int64_t>, std::size_t> places;
  std::map<std::size_t, TinyKernels> tiny;
  const bool has_samples = run.fact(run::kPcPeriodKey).has_value();
  std::multimap<std::int64_t, std::size_t> launches_by_call;
  subject.with(subject.scope().together())
      .for_each_work(run::WorkKind::kLaunch, [&](std::size_t, const run::Work& work) {
        const run::Time duration = work.end - work.start;
        const auto [place, is_new] = places.try_emplace(
            {work.kernel, work.shape_id, is_profile ? work.id : 0}, result.launches.size());
        TriagedLaunch& entry = is_new ? result.launches.emplace_back(TriagedLaunch{work, 0})
                                      : result.launches[place->second];
        if (has_samples) launches_by_call.emplace(work.call_id, place->second);
        ++entry.count;
        entry.total_ns += duration;
        if (is_in_steps(work)) {
          ++entry.count_in_steps;
          entry.ns_in_steps += duration;
          result.kernel_ns += duration;
        }
        if (duration == 0 || duration >= kTiny) return;
        TinyKernels& group =
            tiny[work.range == run::kNoRange ? RangeTree::kNoNode : tree.node_of[work.range]];
        ++group.count;
        group.total_ns += duration;
        group.are_in_graphs = group.are_in_graphs && work.graph_node != 0;
        group.names.insert(run.kernels()[work.kernel].name);
      });
  if (result.launches.empty() && !result.verdict) {
    const std::vector<std::string> doubts = subject.scope().doubts();
    base::fail("{}: holds no launch to look at{}", run.name(),
               doubts.empty() ? "" : ": " + doubts.front());
  }
  result.tiny = worth_fusing(std::move(tiny), tree);
  Triager triager(run, options);
  for (TriagedLaunch& entry : result.launches) triager.diagnose(entry);
  if (has_samples) add_stalls(run, launches_by_call, result.launches);
  return result;
}

}  // namespace assay::analysis
