#include "import/chunks/path_namer.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"
#include "import/chunks/runtimes/runtime_frames.hpp"
#include "run/cuda/calls.hpp"

namespace assay::importer {
namespace {

using structure::Frame;
using structure::FrameKind;
using structure::kRoot;
using structure::NodeId;
using structure::Scopes;

bool starts_with_any(std::string_view text, std::string_view prefixes) {
  return std::ranges::any_of(base::split(prefixes),
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_cuda_call(const std::string& name) {
  static const std::set<std::string_view> kCalls(run::cuda::api().calls.begin(),
                                                 run::cuda::api().calls.end());
  return name.starts_with("cu") &&
         kCalls.contains(run::plain_call_name(binary::without_templates(name)));
}

bool is_collector(const Frame& frame) { return frame.module.starts_with("libassay_"); }

// The collector's stand-ins for functions such as poll() are its only ones with plain names.
bool stands_in(const Frame& frame) {
  return frame.module.starts_with("libassay_collector") &&
         std::ranges::all_of(frame.name, base::is_word) &&
         !starts_with_any(frame.name, "Initialize assay _Z");
}

std::uint64_t key_of(NodeId region, std::uint32_t number) {
  return std::uint64_t{region} << 32 | number;
}

Scopes scopes_without_code(std::uint32_t code) {
  if (code == chunk::kUnknownCode) return {{{FrameKind::kFunction, "(generated code)"}}};
  return {{Frame::unattributed(code == chunk::kCutCode ? structure::kCutStack
                                                       : structure::kNotSampled)}};
}

}  // namespace

PathNamer::PathNamer(const StackFile& stacks, const Symbols& symbols,
                     const std::vector<std::string_view>& names, const RuntimeNotes& runtimes,
                     structure::Contexts& paths)
    : runtimes_(runtimes), paths_(paths), ends_(1) {
  for (const std::string_view name : names) kernels_.insert(binary::name_of(std::string(name)));
  for (const chunk::PathStep& step : stacks.steps) {
    ends_.push_back(extend(step, step.code < chunk::kFirstCode
                                     ? scopes_without_code(step.code)
                                     : symbols.at(stacks.codes.at(step.code), step.offset)));
  }
  owners_.resize(whole_.frames().size());
}

PathNamer::End PathNamer::extend(const chunk::PathStep& step, Scopes scopes) {
  End above = ends_[step.parent];
  Frame& function = scopes.frames.front();
  // Nothing below a call of MPI or OpenCL is shown, but OpenMP calls back into the program.
  const bool is_in_call = above.within && above.within != chunk::Runtime::kOpenMp;
  if (!is_in_call) above.within = runtime_of(function, runtimes_, above.within.has_value());
  if (above.within && above.call.empty()) above.call = call_of_stand_in(function);
  if (above.within) return above;
  const bool starts_up = structure::is_system_library(function.module) ||
                         function.name == "_start" || (step.parent == 0 && function.is_unnamed()) ||
                         (is_collector(function) && !base::contains(function.name, "Session::"));
  if (above.node == kRoot && starts_up) return above;
  if (function.kind != FrameKind::kUnattributed) function.place = above.place;
  return {whole_.descend(above.node, scopes.frames), scopes.place,
          above.is_cut || step.code == chunk::kCutCode};
}

const PathNamer::End& PathNamer::end_of(std::uint32_t stack) const {
  if (stack >= ends_.size()) base::fail("damaged: call path {} is missing", stack);
  return ends_[stack];
}

PathNamer::Owner PathNamer::owner_of(NodeId node) {
  std::optional<Owner>& owner = owners_[whole_.frame_id(node)];
  if (owner) return *owner;
  const Frame& frame = whole_.frame(node);
  if (frame.kind == FrameKind::kPython) return owner.emplace(Owner::kUser);
  if (is_collector(frame)) return owner.emplace(Owner::kCollector);
  if (starts_with_any(frame.module, "libcuda.so libcudart libcupti libnvidia- libnvperf") ||
      starts_with_any(frame.name,
                      "__cuda libcudart_static __device_stub_ __wrapper__device_stub") ||
      is_cuda_call(frame.name))
    return owner.emplace(Owner::kCuda);
  if (frame.is_detail() || structure::is_system_library(frame.module))
    return owner.emplace(Owner::kSystem);
  return owner.emplace(kernels_.contains(frame.name) ? Owner::kLaunchStub : Owner::kUser);
}

NodeId PathNamer::way_out(NodeId leaf) {
  NodeId found = kRoot;
  for (NodeId node = leaf; node != kRoot; node = whole_.parent(node)) {
    const Owner owner = owner_of(node);
    if (owner == Owner::kUser) break;
    // nvcc gives each kernel a host function of the same name, which launches it.
    if (owner == Owner::kLaunchStub)
      return found != kRoot && whole_.parent(found) == node ? node : found;
    if (owner != Owner::kSystem) found = node;
  }
  return found;
}

// A worker's outermost frame goes where the region's own thread has the same one.
NodeId PathNamer::copy(NodeId node, NodeId region) {
  std::vector<NodeId> missing;
  for (; node != kRoot && !copies_.contains(key_of(region, node)); node = whole_.parent(node))
    missing.push_back(node);
  NodeId made = node != kRoot ? copies_[key_of(region, node)] : paths_.parent(region);
  for (; !missing.empty(); missing.pop_back()) {
    const NodeId at = missing.back();
    Frame frame = whole_.frame(at);
    if (whole_.parent(at) == kRoot && region != kRoot) frame.place = paths_.frame(region).place;
    made = copies_[key_of(region, at)] = paths_.child(made, frame);
  }
  return made;
}

NodeId PathNamer::ending_in(Stack stack, Frame last) {
  const End& end = end_of(stack.number);
  const NodeId out = end.within ? kRoot : way_out(end.node);
  last.place = out == kRoot ? end.place : whole_.frame(out).place;
  const NodeId caller = out == kRoot ? end.node : whole_.parent(out);
  if (caller == kRoot && stack.region != kRoot) last.place = paths_.frame(stack.region).place;
  if (last.kind == FrameKind::kLine) last.name = last.place.text();
  const NodeId above = copy(caller, stack.region);
  if (end.call.empty() || end.call == last.name) return paths_.child(above, last);
  // MPI may itself call CUDA.
  const Frame outer = {FrameKind::kCall, end.call, "", std::exchange(last.place, {})};
  return paths_.child(paths_.child(above, outer), last);
}

NodeId PathNamer::of_call(Stack stack, std::string_view call) {
  if (stack.number == 0) return kRoot;
  const auto [known, is_new] = calls_.try_emplace({stack.number, stack.region, call});
  if (is_new)
    known->second = ending_in(stack, {FrameKind::kCall, std::string(run::plain_call_name(call))});
  return known->second;
}

// A range that was pushed just before a crash may have lost its stack.
NodeId PathNamer::of_range(Stack stack) {
  if (stack.number == 0 || stack.number >= ends_.size()) return stack.region;
  const auto [known, is_new] = ranges_.try_emplace(key_of(stack.region, stack.number));
  if (is_new) known->second = ending_in(stack, {FrameKind::kLine});
  return known->second;
}

NodeId PathNamer::of_runtimes_sample(Stack stack, std::string_view call) {
  const End& end = end_of(stack.number);
  if (end.within == chunk::Runtime::kOpenMp) {
    return ending_in(stack,
                     {FrameKind::kFunction, is_foreign(stack) ? "(idle workers)" : "(OpenMP)"});
  }
  if (!end.call.empty() || !call.empty()) return of_call(stack, end.call.empty() ? call : end.call);
  return ending_in(stack,
                   {FrameKind::kCall, end.within == chunk::Runtime::kMpi ? "(MPI)" : "(OpenCL)"});
}

NodeId PathNamer::of_sample(Stack stack, std::string_view call) {
  const End& end = end_of(stack.number);
  if (end.within) return of_runtimes_sample(stack, call);
  if (end.node == kRoot) return paths_.child(kRoot, {FrameKind::kFunction, "(start and exit)"});
  const NodeId out = way_out(end.node);
  if (out == kRoot) {
    const NodeId node = copy(end.node, stack.region);
    return end.place.file.empty() ? node : paths_.child(node, Frame::line_at(end.place));
  }
  if (!call.empty()) return of_call(stack, call);
  const Frame& frame = whole_.frame(out);
  if (stands_in(frame)) return ending_in(stack, {FrameKind::kFunction, frame.name, "libc.so.6"});
  if (is_collector(frame)) return ending_in(stack, {FrameKind::kFunction, "(Assay)"});
  const std::string name = binary::without_templates(frame.name);
  return ending_in(
      stack,
      {FrameKind::kCall, is_cuda_call(name) ? std::string(run::plain_call_name(name)) : "(CUDA)"});
}

bool PathNamer::is_foreign(Stack stack) {
  if (stack.region != kRoot) return false;
  const End& end = end_of(stack.number);
  if (end.within) return end.node == kRoot;
  const NodeId out = way_out(end.node);
  return out != kRoot && whole_.parent(out) == kRoot;
}

}  // namespace assay::importer
