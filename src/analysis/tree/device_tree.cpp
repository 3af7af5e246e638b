#include "analysis/tree/device_tree.hpp"

#include <utility>

#include "analysis/samples/sample_gaps.hpp"
#include "analysis/samples/sample_sharing.hpp"
#include "base/apportion.hpp"
#include "base/text.hpp"
#include "binary/names.hpp"

namespace assay::analysis {
namespace {

using structure::DeviceCode;
using structure::Frame;
using structure::FrameKind;
using Place = SampledKernels::Place;

constexpr std::string_view kIssuing = "selected";

// A warp in this state is ready while another issues. Such samples gather wherever the scheduler
// changes warps, and are no cost of that instruction.
constexpr std::string_view kPassedOver = "not_selected";

// The key of a sample count. It holds the function's index in the run, and not its address in
// memory, so that the order of results never varies.
struct Sampled {
  std::size_t function = 0;
  std::uint32_t offset = 0;
  std::size_t reason = 0;

  auto operator<=>(const Sampled&) const = default;
};

struct KernelSamples {
  std::string mangled;
  std::map<Sampled, std::int64_t> counts;
};

void count_samples(CallTree& tree, NodeId node, const std::string& reason, std::int64_t count) {
  add_at(tree.exclusive[kGpuSamples], node, count);
  add_at(tree.exclusive[std::string(kStallPrefix) + reason], node, count);
}

void count_unattributed(CallTree& tree, NodeId node, const std::string& reason,
                        std::int64_t count) {
  count_samples(tree, node, reason, count);
  if (sass::is_dependency_stall(reason)) add_at(tree.exclusive[kBlamedSamples], node, count);
}

void doubt_samples(CallTree& tree, const std::string& why) {
  for (const std::string_view metric :
       {std::string_view(kGpuSamples), std::string_view(kBlamedSamples), kStallPrefix})
    tree.blind_spots.try_emplace(std::string(metric), why);
}

// Moves the time of kernels without samples to a row of its own. Otherwise a kernel that was too
// short for a sample would seem to spend no time in its parts.
void set_unsampled_time_apart(const KernelsByCall& kernels, CallTree& tree) {
  Column& time = tree.exclusive[kGpuTime];
  for (const auto& [call, launched] : kernels) {
    for (const LaunchedKernel& kernel : launched) {
      if (time[kernel.node] == 0) continue;
      const NodeId rest =
          tree.contexts.child(kernel.node, Frame::unattributed(structure::kNotSampled));
      add_at(time, rest, std::exchange(time[kernel.node], 0));
    }
  }
}

Place routine_of(Place place) { return {place.code, place.code->routine_of(place.index)}; }

// A sample does not say how its function was reached. So each function's samples are shared among
// the ways to it, in proportion to how often the calls issued.
class KernelExpander {
 public:
  KernelExpander(SampledKernels& code, CallTree& tree, NodeId kernel, const KernelSamples& samples)
      : code_(code), tree_(tree), kernel_(kernel), samples_(samples) {}

  void expand() {
    Place entry;
    for (const auto& [sampled, count] : samples_.counts) {
      const Place place = place_of(sampled);
      if (place.code == nullptr) continue;
      if (code_.samples().reasons[sampled.reason] == kIssuing) issues_[place] += count;
      if (place.code->function().mangled == samples_.mangled) entry = {place.code, 0};
    }
    if (entry.code != nullptr) follow_calls(entry, kernel_, false);
    for (const auto& [sampled, count] : samples_.counts) add(sampled, count);
    share_time();
  }

 private:
  static constexpr std::size_t kMostWays = 4096;
  static constexpr std::size_t kNoWay = SIZE_MAX;

  struct Way {
    Place routine;
    NodeId node = kRoot;
    double share = 1;
    std::size_t caller = kNoWay;
    bool is_estimate = false;
  };
  struct Call {
    code::Index instruction = 0;
    Place callee;
    double weight = 0;
  };
  struct Routine {
    std::vector<Call> calls;
    double incoming = 0;
    std::size_t call_sites = 0;
    std::vector<std::size_t> ways;
    std::map<std::string, base::Apportioner> shares;  // by metric
  };

  [[nodiscard]] Place place_of(const Sampled& sampled) const {
    return code_.place_of({.function = sampled.function, .offset = sampled.offset});
  }

  // Estimates how often an instruction issued from the mean of its block, whose instructions issue
  // equally often however long they stall.
  [[nodiscard]] double frequency_of(Place place) const {
    const code::FlowGraph& graph = place.code->analyses().graph();
    const code::Block& block = graph.blocks[graph.block_of(place.index).value_or(0)];
    double issues = 0.5;
    for (auto at = issues_.lower_bound({place.code, block.first});
         at != issues_.lower_bound({place.code, block.end}); ++at)
      issues += static_cast<double>(at->second);
    return issues / (block.end - block.first);
  }

  void list_calls(Place entry) {
    for (std::vector<Place> pending = {entry}; !pending.empty();) {
      const Place routine = pending.back();
      pending.pop_back();
      if (!listed_.insert(routine).second) continue;
      for (const DeviceCode::CallSite& site : routine.code->calls()) {
        if (routine.code->routine_of(site.instruction) != routine.index) continue;
        const Place target = code_.callee_of(*routine.code, site);
        if (target.code == nullptr) continue;
        const Place callee = routine_of(target);
        const double weight = frequency_of({routine.code, site.instruction});
        routines_[routine].calls.push_back({site.instruction, callee, weight});
        if (callee != routine) routines_[callee].incoming += weight;
        ++routines_[callee].call_sites;
        pending.push_back(callee);
      }
    }
  }

  [[nodiscard]] bool passes_through(std::size_t way, Place routine) const {
    while (way != kNoWay && ways_[way].routine != routine) way = ways_[way].caller;
    return way != kNoWay;
  }

  // Lists the ways to each routine from `entry`. A recursive call adds no new frame.
  void follow_calls(Place entry, NodeId node, bool is_estimate) {
    list_calls(entry);
    ways_.push_back({entry, node, 1, kNoWay, is_estimate});
    for (std::size_t at = ways_.size() - 1; at < ways_.size(); ++at) {
      const Way way = ways_[at];
      routines_[way.routine].ways.push_back(at);
      for (const Call& call : routines_[way.routine].calls) {
        if (ways_.size() >= kMostWays || passes_through(at, call.callee)) continue;
        const Routine& callee = routines_[call.callee];
        const structure::Scopes site = way.routine.code->scopes_at(call.instruction);
        Frame frame = call.callee.code->scopes_at(call.callee.index).frames.front();
        frame.place = site.place;
        frame.is_estimate = way.is_estimate || callee.call_sites > 1;
        ways_.push_back({call.callee, tree_.contexts.child(enter(way.node, site), frame),
                         way.share * call.weight / callee.incoming, at, frame.is_estimate});
      }
    }
  }

  NodeId enter(NodeId routine, const structure::Scopes& scopes) {
    return tree_.contexts.descend(routine, std::span(scopes.frames).subspan(1));
  }

  NodeId leaf(std::size_t way, Place place) {
    const auto [known, is_new] = leaves_.try_emplace({way, place.index});
    if (!is_new) return known->second;
    const structure::Scopes scopes = place.code->scopes_at(place.index);
    NodeId node = enter(ways_[way].node, scopes);
    if (!scopes.place.file.empty()) node = tree_.contexts.child(node, Frame::line_at(scopes.place));
    const code::Instruction& instruction = place.code->code().instructions[place.index];
    return known->second = tree_.contexts.child(
               node, {FrameKind::kInstruction,
                      fmt::format("/*{:04x}*/ {}", instruction.offset, instruction.text)});
  }

  template <class Give>
  void share_out(Place place, const std::string& metric, std::int64_t count, const Give& give) {
    const Place entry = routine_of(place);
    Routine& routine = routines_[entry];
    // No known call leads to this routine, so it is called through a pointer.
    if (routine.ways.empty()) {
      Frame frame = entry.code->scopes_at(entry.index).frames.front();
      frame.is_estimate = true;
      follow_calls(entry, tree_.contexts.child(kernel_, frame), true);
    }
    if (!routine.shares.contains(metric)) {
      std::vector<double> weights;
      for (const std::size_t way : routine.ways) weights.push_back(ways_[way].share);
      routine.shares.emplace(metric, std::move(weights));
    }
    routine.shares.at(metric).split(count, [&](std::size_t at, std::int64_t part) {
      give(leaf(routine.ways[at], place), part);
    });
  }

  void add(const Sampled& sampled, std::int64_t count) {
    const std::string& reason = code_.samples().reasons[sampled.reason];
    const auto give = [&](NodeId node, std::int64_t part) {
      count_samples(tree_, node, reason, part);
      if (reason != kPassedOver) sampled_[node] += static_cast<double>(part);
    };
    const auto blame = [&](NodeId node, std::int64_t part) {
      add_at(tree_.exclusive[kBlamedSamples], node, part);
    };
    const Place place = place_of(sampled);
    if (place.code == nullptr) {
      const NodeId node = tree_.contexts.child(kernel_, Frame::unattributed("(no code)"));
      count_unattributed(tree_, node, reason, count);
      if (reason != kPassedOver) sampled_[node] += static_cast<double>(count);
      return;
    }
    share_out(place, kGpuSamples, count, give);
    if (!sass::is_dependency_stall(reason)) return;
    const std::vector<code::Index>& awaited = code_.awaited_at(place, reason);
    base::Apportioner(std::vector<double>(awaited.size(), 1))
        .split(count, [&](std::size_t at, std::int64_t part) {
          share_out({place.code, awaited[at]}, kBlamedSamples, part, blame);
        });
  }

  void share_time() {
    Column& time = tree_.exclusive[kGpuTime];
    if (kernel_ >= time.size()) return;
    std::vector<NodeId> nodes;
    std::vector<double> weights;
    for (const auto& [node, count] : sampled_) {
      nodes.push_back(node);
      weights.push_back(count);
    }
    base::Apportioner(weights).split(time[kernel_], [&](std::size_t at, std::int64_t part) {
      add_at(time, nodes[at], part);
      time[kernel_] -= part;
    });
  }

  SampledKernels& code_;
  CallTree& tree_;
  NodeId kernel_;
  const KernelSamples& samples_;
  std::map<Place, std::int64_t> issues_;
  std::set<Place> listed_;
  std::map<Place, Routine> routines_;
  std::vector<Way> ways_;
  std::map<std::pair<std::size_t, code::Index>, NodeId> leaves_;
  std::map<NodeId, double> sampled_;
};

// Returns the kernels that share a sample. A sample names only the launch call, so among a graph's
// kernels it goes to those of the sampled function.
std::vector<LaunchedKernel> owners_of(const run::Run& run, std::vector<LaunchedKernel> launched,
                                      std::string_view function) {
  const auto is_other = [&](const LaunchedKernel& entry) {
    return run.kernels()[entry.kernel].mangled != function;
  };
  if (!std::ranges::all_of(launched, is_other)) std::erase_if(launched, is_other);
  return launched;
}

using SamplesByNode = std::map<NodeId, KernelSamples>;

void count_without_launch(const SampledKernels& code, const run::GpuSample& sample,
                          CallTree& tree) {
  count_unattributed(tree, tree.contexts.child(kRoot, Frame::unattributed(structure::kNoCallPath)),
                     code.samples().reasons[sample.reason], sample.count);
}

void charge(const run::Run& run, const LaunchedKernel& owner, const run::GpuSample& sample,
            std::int64_t count, SamplesByNode& by_node) {
  KernelSamples& samples = by_node[owner.node];
  if (samples.mangled.empty()) samples.mangled = run.kernels()[owner.kernel].mangled;
  samples.counts[{sample.function, sample.offset, sample.reason}] += count;
}

SamplesByNode charge_to_launches(const run::Scope& scope, const KernelsByCall& kernels,
                                 const SampledKernels& code, CallTree& tree) {
  const run::Run& run = scope.run();
  SamplesByNode by_node;
  code.samples().for_each([&](const run::GpuSample& sample) {
    const auto launched = kernels.find(sample.call_id);
    if (launched == kernels.end()) {
      if (sample.call_id == 0 || scope.is_whole()) count_without_launch(code, sample, tree);
      return;
    }
    const std::vector<LaunchedKernel> owners =
        owners_of(run, launched->second, code.function_of(sample));
    std::vector<double> times;
    for (const LaunchedKernel& owner : owners) times.push_back(1 + static_cast<double>(owner.time));
    base::Apportioner(times).split(sample.count, [&](std::size_t at, std::int64_t part) {
      charge(run, owners[at], sample, part, by_node);
    });
  });
  return by_node;
}

// Shares one function's continuous samples among the kernels of the tree. The last share is that of
// the launches outside the scope.
struct FunctionShares {
  std::vector<LaunchedKernel> owners;
  base::Apportioner shares;
  bool is_exact = false;
};

FunctionShares shares_of(const TimeByGroup& groups,
                         const std::map<LaunchGroup, std::map<NodeId, double>>& times_in_tree) {
  std::map<NodeId, std::pair<std::size_t, double>> by_node;
  double outside = 0;
  for (const auto& [group, all_time] : groups) {
    outside += all_time;
    const auto nodes = times_in_tree.find(group);
    if (nodes == times_in_tree.end()) continue;
    for (const auto& [node, time] : nodes->second) {
      by_node.try_emplace(node, group.kernel, 0).first->second.second += time;
      outside -= time;
    }
  }
  std::vector<LaunchedKernel> owners;
  std::vector<double> weights;
  for (const auto& [node, share] : by_node) {
    owners.push_back({.kernel = share.first, .node = node});
    weights.push_back(share.second);
  }
  if (outside >= 1) weights.push_back(outside);
  const bool is_exact = owners.empty() || weights.size() == 1;
  return {std::move(owners), base::Apportioner(std::move(weights)), is_exact};
}

SamplesByNode share_by_time(const run::Scope& scope, const KernelsByCall& kernels,
                            const SampledKernels& code, CallTree& tree) {
  std::map<LaunchGroup, std::map<NodeId, double>> times_in_tree;
  for (const auto& [call, launched] : kernels) {
    for (const LaunchedKernel& kernel : launched)
      times_in_tree[{kernel.kernel, kernel.shape_id}][kernel.node] +=
          1 + static_cast<double>(kernel.time);
  }
  const std::vector<TimeByGroup> launches = launches_by_function(scope.run(), code);
  std::vector<FunctionShares> functions;
  for (const TimeByGroup& groups : launches) functions.push_back(shares_of(groups, times_in_tree));
  SamplesByNode by_node;
  code.samples().for_each([&](const run::GpuSample& sample) {
    if (launches[sample.function].empty()) count_without_launch(code, sample, tree);
    FunctionShares& function = functions[sample.function];
    function.shares.split(sample.count, [&](std::size_t at, std::int64_t part) {
      if (at < function.owners.size())
        charge(scope.run(), function.owners[at], sample, part, by_node);
    });
  });
  if (std::ranges::all_of(functions, &FunctionShares::is_exact)) return by_node;
  const std::string estimate =
      "continuous samples do not name their launch, so each kernel's are shared among its call "
      "paths by GPU time, which is an estimate; --pc-mode exact measures each launch";
  tree.notes.push_back(estimate);
  doubt_samples(tree, estimate);
  return by_node;
}

std::string first_and_count(const std::set<std::string>& kernels) {
  const std::size_t others = kernels.size() - 1;
  return binary::shorten(*kernels.begin()) +
         (others == 0 ? "" : " and " + base::counted(others, "other kernel"));
}

void doubt_gaps(const std::vector<SampleGap>& gaps, const KernelsByCall& kernels, CallTree& tree) {
  std::map<SampleGap, std::set<std::string>> names;
  for (const auto& [call, launched] : kernels) {
    for (const LaunchedKernel& kernel : launched) {
      if (const SampleGap gap = gaps[kernel.kernel]; gap != SampleGap::kNone)
        names[gap].insert(tree.contexts.frame(kernel.node).name);
    }
  }
  for (const auto& [gap, named] : names) {
    const std::string subject = first_and_count(named);
    if (gap == SampleGap::kSeparateCode) {
      tree.doubts.push_back(fmt::format(
          "the separately compiled functions of {} have no samples, so any time in them is charged "
          "to the caller's lines; build with -dlto, or without -rdc",
          subject));
    } else if (gap == SampleGap::kDriverCode) {
      doubt_samples(tree, subject + " can call printf, malloc or free, which give no samples");
    } else {
      doubt_samples(
          tree,
          fmt::format("the run lacks the code of {} or holds code that cannot be read, so nothing "
                      "shows whether samples are missing from the functions that it calls",
                      subject));
    }
  }
}

}  // namespace

void add_gpu_samples(const run::Scope& scope, const KernelsByCall& kernels, CallTree& tree) {
  SampledKernels code(scope.run());
  const SamplesByNode by_node = run::has_continuous_samples(scope.run())
                                    ? share_by_time(scope, kernels, code, tree)
                                    : charge_to_launches(scope, kernels, code, tree);
  tree.exclusive[kGpuSamples];
  tree.exclusive[kBlamedSamples];
  for (const auto& [node, samples] : by_node) KernelExpander(code, tree, node, samples).expand();
  set_unsampled_time_apart(kernels, tree);
  doubt_gaps(sample_gaps_of(scope.run(), code.samples()), kernels, tree);
  if (const auto& failure = code.failure()) tree.notes.push_back(*failure);
}

}  // namespace assay::analysis
