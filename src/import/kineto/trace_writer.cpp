#include "import/kineto/trace_writer.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"
#include "import/kineto/backward_links.hpp"
#include "import/kineto/python_paths.hpp"
#include "import/kineto/trace_gaps.hpp"
#include "run/paths.hpp"
#include "run/process_writer.hpp"

namespace assay::importer::kineto {
namespace {

using run::Omission;

struct Transfer {
  std::string_view kind = "unknown";
  std::string_view source = "unknown";
  std::string_view target = "unknown";
};

std::string_view memory_named(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kMemories = {
      {"Pageable", "pageable"},
      {"Pinned", "pinned"},
      {"Device", "device"},
      {"Array", "array"},
      {"Managed", "managed"},
      {"Device Static", "device_static"},
      {"Managed Static", "managed_static"}};
  const auto known = kMemories.find(base::trim(name));
  return known == kMemories.end() ? "unknown" : known->second;
}

// A name is "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)".
Transfer transfer_named(std::string_view name) {
  constexpr auto kKinds = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"HtoD HtoA", "host_to_device"},
       {"DtoH AtoH", "device_to_host"},
       {"DtoD AtoA AtoD DtoA", "device_to_device"},
       {"HtoH", "host_to_host"},
       {"PtoP", "peer_to_peer"}});
  Transfer transfer;
  base::take_until(name, ' ');
  const std::string_view direction = base::trim(base::take_until(name, '('));
  for (const auto& [directions, kind] : kKinds) {
    if (base::has_item(directions, direction)) transfer.kind = kind;
  }
  name = base::take_until(name, ')');
  transfer.source = memory_named(base::take_until(name, '-'));
  if (base::consume(name, ">")) transfer.target = memory_named(name);
  return transfer;
}

// ROCm calls a copy to or from pinned memory "DtoD", so the hipMemcpyKind of the call comes first.
Transfer corrected(const Transfer& named, std::optional<std::int64_t> hip_kind) {
  constexpr std::array<Transfer, 3> kByKind = {{{"host_to_host"},
                                                {"host_to_device", "unknown", "device"},
                                                {"device_to_host", "device", "unknown"}}};
  const auto kind = static_cast<std::size_t>(hip_kind.value_or(-1));
  return kind < kByKind.size() ? kByKind.at(kind) : named;
}

std::string_view kernel_symbol(std::string_view name) {
  for (const std::string_view suffix : {" [clone .kd]", ".kd"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return binary::without_signature(name);
}

// hipExtModuleLaunchKernel takes its grid in threads.
run::Dimensions grid_in_blocks(const run::Shape& shape) {
  run::Dimensions blocks = {};
  for (std::size_t axis = 0; axis < blocks.size(); ++axis) {
    if (shape.block.at(axis) == 0 || shape.grid.at(axis) % shape.block.at(axis) != 0) return {};
    blocks.at(axis) = shape.grid.at(axis) / shape.block.at(axis);
  }
  return blocks;
}

class TraceWriter {
 public:
  TraceWriter(Trace& trace, const Placement& placement, run::Writer& writer)
      : trace_(trace),
        placement_(placement),
        writer_(writer),
        shift_(trace.base_time - placement.epoch),
        calls_(trace),
        paths_(trace, writer.paths()),
        omissions_(omissions_of(trace, calls_)) {}

  std::set<Omission> write() && {
    if (paths_.has_any()) writer_.set(run::kStacksKey, run::kRecorded);
    add_losses();
    run::ProcessWriter out(writer_,
                           {.pid = placement_.pid,
                            .name = trace_.process_names[trace_.pid],
                            .used_cuda = !trace_.calls.empty() || !trace_.work.empty(),
                            .rank = placement_.rank},
                           ranges(), {});
    add_threads_and_devices(out);
    add_calls(out);
    add_work(out);
    add_operators();
    out.finish();
    return std::move(omissions_);
  }

 private:
  void add_losses() {
    for (run::Loss& loss : find_losses(trace_, calls_)) {
      loss.pid = placement_.pid;
      if (loss.start) *loss.start += shift_;
      if (loss.end) *loss.end += shift_;
      writer_.add_loss(std::move(loss));
    }
  }

  // PyTorch ends the ranges that are still open at the end of the window.
  run::RangeList ranges() {
    const Window window =
        trace_.window.value_or(Window{trace_.extent.start, trace_.extent.end + 1});
    run::RangeList list;
    for (const HostEvent& range : trace_.ranges) {
      const bool is_closed = range.end < window.end;
      list.ranges.push_back({.start = range.start + shift_,
                             .end = std::clamp(window.end, range.start, range.end) + shift_,
                             .pid = placement_.pid,
                             .tid = trace_.tid_of(range),
                             .label = list.label_number(trace_.texts[range.name], ""),
                             .is_closed = is_closed,
                             .is_captured = is_closed && range.start >= window.start &&
                                            trace_.threads[range.thread].pid == trace_.pid,
                             .path = paths_.ending_in_line(range.thread, range.start)});
    }
    return list;
  }

  void add_threads_and_devices(run::ProcessWriter& out) const {
    for (const auto& [thread, name] : trace_.thread_names) {
      if (trace_.threads[thread].pid == trace_.pid && !name.starts_with("stream "))
        out.add_thread(trace_.threads[thread].tid, name);
    }
    std::map<std::uint32_t, run::DeviceRecord> used;
    for (const WorkEvent& work : trace_.work) used.try_emplace(work.record.device);
    for (const run::DeviceRecord& device : trace_.devices) {
      if (used.contains(device.device)) used[device.device] = device;
    }
    for (auto& [number, device] : used) {
      device.device = number;
      device.identity = std::uint64_t{placement_.pid} << 32 | number;
      if (trace_.is_amd) device.arch.clear();  // two numbers do not tell gfx90a from gfx908
      out.add_device(device);
    }
  }

  void add_calls(run::ProcessWriter& out) {
    for (const CallEvent& call : trace_.calls) {
      const std::string& name = trace_.texts[call.name];
      out.add_call({.name = name,
                    .tid = trace_.tid_of(call),
                    .start = call.start + shift_,
                    .end = call.end + shift_,
                    .correlation = call.correlation,
                    .path = paths_.ending_in_call(call.thread, call.start, name),
                    .api = calls_.name_of(call).api});
    }
    for (const WaitEvent& wait : trace_.waits)
      out.add_wait(wait.correlation, wait.stream, wait.event);
    for (const HostEvent& mark : trace_.marks)
      out.add_mark(trace_.texts[mark.name], "", trace_.tid_of(mark), mark.start + shift_);
    for (const auto& [event, collective] : trace_.requested_collectives) {
      out.collectives().add_request(trace_.tid_of(event), event.start + shift_,
                                    std::max(event.start, event.end) + shift_, collective);
    }
  }

  void add_work(run::ProcessWriter& out) {
    std::pair<const CallEvent*, std::uint64_t> graph = {nullptr, 0};
    for (const WorkEvent& work : trace_.work) {
      run::WorkRecord record = work.record;
      record.start += shift_;
      record.end += shift_;
      const CallEvent* call = calls_.find(record.correlation);
      // Most traces do not name a graph's nodes, which are then numbered in the order they ran.
      if (record.graph_node == 0 && calls_.launches_graph(call)) {
        graph = {call, graph.first == call ? graph.second + 1 : 1};
        record.graph_node = graph.second;
      }
      const auto found = trace_.call_arguments.find(record.correlation);
      const CallArguments arguments =
          found == trace_.call_arguments.end() ? CallArguments() : found->second;
      if (work.kind == run::WorkKind::kLaunch) {
        add_launch(out, work, record, call, arguments);
      } else {
        add_transfer(out, work, record, arguments);
      }
    }
  }

  void add_launch(run::ProcessWriter& out, const WorkEvent& work, const run::WorkRecord& record,
                  const CallEvent* call, const CallArguments& arguments) {
    const auto [known, is_new] = symbols_.try_emplace(work.name);
    if (is_new) known->second = kernel_symbol(trace_.texts[work.name]);
    const std::string_view symbol = known->second;
    run::Shape shape = *work.shape;
    if (trace_.is_amd) {
      if (shape.grid[0] == 0) shape = arguments.shape;
      shape.dynamic_shared_bytes =
          std::max(shape.dynamic_shared_bytes, arguments.shape.dynamic_shared_bytes);
      const std::string_view called = call == nullptr ? "" : calls_.name_of(*call).plain;
      if (base::has_item("hipExtModuleLaunchKernel hipHccModuleLaunchKernel", called))
        shape.grid = grid_in_blocks(shape);
      if (call == nullptr || calls_.launches_graph(call)) shape.grid = {};
      if (called.starts_with("hipMem") || symbol.starts_with("__amd_rocclr_copy") ||
          symbol.starts_with("__amd_rocclr_fill"))
        omissions_.insert(Omission::kTransfersInKernels);
    }
    out.add_launch(record, symbol, shape);
    if (work.collective != 0)
      out.collectives().describe_last_launch(trace_.collectives[work.collective - 1]);
  }

  void add_transfer(run::ProcessWriter& out, const WorkEvent& work, const run::WorkRecord& record,
                    const CallArguments& arguments) {
    const Transfer named = transfer_named(trace_.texts[work.name]);
    const std::int64_t bytes = work.bytes >= 0 ? work.bytes : arguments.bytes.value_or(-1);
    const std::uint64_t size = std::max<std::int64_t>(bytes, 0);
    if (work.kind == run::WorkKind::kMemset) {
      out.add_memset(record, size, 0, named.source);
      return;
    }
    const Transfer copy = corrected(named, arguments.copy_kind);
    if (bytes < 0) omissions_.insert(Omission::kCopySizes);
    if (copy.source == "unknown" || copy.target == "unknown")
      omissions_.insert(Omission::kHostMemoryKinds);
    out.add_copy(record, copy.kind, size, copy.source, copy.target);
  }

  void add_operators() {
    link_backward_operators(trace_);
    run::OperatorWriter out(writer_, placement_.pid);
    for (const OperatorEvent& entry : trace_.operators) {
      out.add(run::OperatorRecord{
          .name = trace_.texts[entry.name],
          .inputs = trace_.texts[entry.inputs],
          .tid = trace_.tid_of(entry),
          .start = entry.start + shift_,
          .end = entry.end + shift_,
          .path = paths_.ending_in_line(entry.thread, entry.start),
          .link = entry.sequence == 0 ? 0 : std::uint64_t{entry.link_thread} << 32 | entry.sequence,
          .is_backward = entry.forward_thread != 0});
    }
    for (run::TensorRecord tensor : trace_.tensors) {
      tensor.time += shift_;
      out.add(tensor);
    }
    add_sightings(out);
  }

  // Returns the times at which each thread was in Python, and in no operator.
  [[nodiscard]] std::vector<std::pair<std::uint32_t, Window>> times_between_operators() const {
    std::vector<std::optional<Window>> left;
    for (std::uint32_t thread = 0; thread < trace_.threads.size(); ++thread)
      left.push_back(paths_.span_of(thread));
    std::vector<std::pair<std::uint32_t, Window>> gaps;
    for (const OperatorEvent& entry : trace_.operators) {
      std::optional<Window>& rest = left[entry.thread];
      if (!rest) continue;
      if (const Time end = std::min(entry.start, rest->end); end > rest->start)
        gaps.emplace_back(entry.thread, Window{rest->start, end});
      rest->start = std::max(rest->start, entry.end);
    }
    for (std::uint32_t thread = 0; thread < left.size(); ++thread) {
      if (const auto& rest = left[thread]; rest && rest->end > rest->start)
        gaps.emplace_back(thread, *rest);
    }
    return gaps;
  }

  void add_sightings(run::OperatorWriter& out) {
    constexpr Time kUsualPeriod = 250'000;
    constexpr Time kMostSightings = 1 << 19;
    const auto gaps = times_between_operators();
    double total = 0;
    for (const auto& [thread, gap] : gaps) total += static_cast<double>(gap.end - gap.start);
    const Time period = std::max(kUsualPeriod, static_cast<Time>(total / kMostSightings));
    std::vector<Time> until_next(trace_.threads.size(), period / 2);
    for (const auto& [thread, gap] : gaps) {
      Time time = gap.start + until_next[thread];
      for (; time < gap.end; time += period) {
        if (const run::PathId path = paths_.ending_in_line(thread, time))
          out.add_sighting(trace_.threads[thread].tid, time + shift_, path);
      }
      until_next[thread] = time - gap.end;
    }
  }

  Trace& trace_;
  const Placement& placement_;
  run::Writer& writer_;
  Time shift_;  // from the trace's clock to the run's
  TraceCalls calls_;
  PythonPaths paths_;
  std::set<Omission> omissions_;
  std::unordered_map<std::uint32_t, std::string_view> symbols_;  // by the number of a name
};

}  // namespace

std::set<Omission> write_trace(Trace& trace, const Placement& placement, run::Writer& writer) {
  return TraceWriter(trace, placement, writer).write();
}

}  // namespace assay::importer::kineto
