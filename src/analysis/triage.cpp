#include "analysis/triage.hpp"

#include "analysis/stored_code.hpp"
#include "binary/occupancy.hpp"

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

double product(const run::Dimensions& sizes) { return 1.0 * sizes[0] * sizes[1] * sizes[2]; }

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
    const Known fallback = without_counters(launch, kernel.function);
    const MetricSource metric = [&](std::string_view name) {
      if (const auto found = known.find(name); found != known.end()) return found->second;
      std::optional<double> value = reader_.value(launch.id, name);
      if (const auto other = fallback.find(name); !value && other != fallback.end())
        value = other->second;
      return known.emplace(name, value).first->second;
    };
    entry.diagnosis = find_causes(metric);
    entry.roofline = roofline_of(metric);
    for (const Cause& cause : entry.diagnosis.causes)
      entry.places.push_back(hot_spots(launch, cause.per_instruction, kernel));
  }

 private:
  // What the launch's shape and the binary show.
  Known without_counters(const run::Work& launch, const binary::Function* function) {
    const run::Shape shape = run_.shape(launch.shape_id);
    Known known = {{"registers", shape.registers},
                   {"block_size", product(shape.block)},
                   {"shared_bytes", shape.static_shared_bytes + shape.dynamic_shared_bytes}};
    if (product(shape.grid) > 0) known["blocks"] = product(shape.grid);
    run::Statement device = run_.database().query(
        "SELECT arch, multiprocessors FROM devices WHERE pid = ? AND device = ?", launch.moment.pid,
        launch.device);
    const bool has_device = device.next();
    const auto multiprocessors = has_device ? static_cast<double>(device.integer(1)) : 0.0;
    if (multiprocessors > 0) known["multiprocessors"] = multiprocessors;
    const auto arch = has_device ? binary::Architecture::try_parse(device.text(0)) : std::nullopt;
    if (!arch) return known;
    if (function == nullptr) function = find_in_binary(launch, *arch);
    if (function != nullptr && function->resources && function->resources->stack_bytes)
      known["stack_bytes"] = static_cast<double>(function->resources->stack_bytes.value_or(0));
    if (shape.registers == 0 || multiprocessors == 0) return known;
    try {
      const binary::Function stand_in = {
          .arch = *arch, .resources = binary::Resources{.registers = shape.registers}};
      const binary::Occupancy occupancy = binary::occupancy_of(
          stand_in, {static_cast<std::uint64_t>(product(shape.block)),
                     std::uint64_t{shape.static_shared_bytes} + shape.dynamic_shared_bytes});
      known["theoretical_occupancy"] = occupancy.percent();
      known["waves"] = product(shape.grid) / multiprocessors /
                       static_cast<double>(std::max<std::uint64_t>(occupancy.blocks, 1));
    } catch (const Error&) {
      return known;  // the occupancy is then among what was not measured
    }
    return known;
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
    constexpr std::size_t kShown = 3;
    std::vector<HotSpot> spots;
    double total = 0;
    for (const auto& [offset, value] : reader_.by_instruction(launch.id, metric)) {
      total += value;
      if (kernel.function == nullptr || offset < kernel.function->code_bytes)
        spots.push_back({offset, value});
    }
    std::ranges::stable_sort(spots, std::greater(), &HotSpot::share);
    spots.resize(std::min(spots.size(), kShown));
    for (HotSpot& spot : spots) spot.share /= total;
    if (spots.empty() || kernel.function == nullptr) return spots;
    const binary::SourceMap lines = kernel.program->source_map(*kernel.function);
    for (HotSpot& spot : spots) {
      const binary::SourceLocation location = binary::location_at(lines, spot.offset);
      if (!location.empty())
        spot.source_text = code_.source_line(spot.source.emplace(location.back()));
    }
    if (options_.disassembles) add_instructions(kernel, spots);
    return spots;
  }

  void add_instructions(const StoredCode::Kernel& kernel, std::vector<HotSpot>& spots) {
    sass::Disassembler& disassembler =
        disassembler_ ? *disassembler_ : disassembler_.emplace(base::Cache::from_environment());
    kernel.program->read_code(
        {&kernel.function, 1}, disassembler, [&](std::size_t, const sass::Code& code) {
          for (const auto& instruction : code.instructions) {
            const auto spot = std::ranges::find(spots, instruction.offset, &HotSpot::offset);
            if (spot != spots.end()) spot->instruction = instruction.text;
          }
        });
  }

  const run::Run& run_;
  const TriageOptions& options_;
  run::MetricReader reader_;
  StoredCode code_;
  std::optional<sass::Program> binary_;
  std::optional<sass::Disassembler> disassembler_;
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

}  // namespace

Triage triage(const TraceSubject& subject, const TriageOptions& options) {
  constexpr run::Time kTiny = 5000;
  const run::Run& run = subject.run();
  const RangeTree tree = gather_ranges(subject.scope());
  Triage result = {tree.nodes};
  std::ranges::stable_sort(result.ranges, std::greater(), &RangeNode::gpu_ns);
  const bool is_profile = run.is_profile();
  if (!is_profile) result.idle = summarise_idle_time(subject.scope());

  std::map<std::tuple<std::size_t, std::int64_t, std::int64_t>, std::size_t> places;
  std::map<std::size_t, TinyKernels> tiny;
  subject.with(subject.scope().together())
      .for_each_work(run::WorkKind::kLaunch, [&](std::size_t, const run::Work& work) {
        const run::Time duration = work.end - work.start;
        const auto [place, is_new] = places.try_emplace(
            {work.kernel, work.shape_id, is_profile ? work.id : 0}, result.launches.size());
        TriagedLaunch& entry = is_new ? result.launches.emplace_back(TriagedLaunch{work, 0})
                                      : result.launches[place->second];
        ++entry.count;
        entry.total_ns += duration;
        result.kernel_ns += duration;
        if (duration == 0 || duration >= kTiny) return;
        TinyKernels& group =
            tiny[work.range == run::kNoRange ? RangeTree::kNoNode : tree.node_of[work.range]];
        ++group.count;
        group.total_ns += duration;
        group.names.insert(run.kernels()[work.kernel].name);
      });
  if (result.launches.empty()) {
    const std::vector<std::string> doubts = subject.scope().doubts();
    base::fail("{}: holds no launch to look at{}", run.name(),
               doubts.empty() ? "" : ": " + doubts.front());
  }
  result.tiny = worth_fusing(std::move(tiny), tree);
  Triager triager(run, options);
  for (TriagedLaunch& entry : result.launches) triager.diagnose(entry);
  return result;
}

}  // namespace assay::analysis
