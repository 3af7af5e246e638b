#include "import/chunks/notes.hpp"

#include <bit>
#include <unordered_map>

#include "base/text.hpp"
#include "import/shared/cupti_names.hpp"
#include "run/writer.hpp"

namespace assay::importer {
namespace {

using chunk::NoteKind;
using run::Time;

constexpr Time kStillOpen = std::numeric_limits<Time>::max();

// Returns the last window to open by `end` if it is still open at `start`, and otherwise null.
const std::pair<Time, Time>* window_over(const std::vector<std::pair<Time, Time>>& windows,
                                         Time start, Time end) {
  const auto later = std::ranges::upper_bound(windows, end, {}, &std::pair<Time, Time>::first);
  return later == windows.begin() || std::prev(later)->second < start ? nullptr
                                                                      : &*std::prev(later);
}

class NoteReader {
 public:
  explicit NoteReader(std::int64_t origin) : origin_(origin) {}

  void read(const chunk::Note& note, std::string_view text, std::string_view detail) {
    const Time time = since(origin_, note.time);
    notes_.last_time = std::max(notes_.last_time, time);
    if (note.kind >= NoteKind::kProfiled && note.kind <= NoteKind::kDeviceName) return;
    if (note.kind >= NoteKind::kToBeReplayed && note.kind <= NoteKind::kRepeat) return;
    if (note.kind >= NoteKind::kSiteFunction && note.kind <= NoteKind::kOperatorKind) return;
    if (note.kind >= NoteKind::kSampledCounter && note.kind <= NoteKind::kCountersOverflowed) {
      read_counters(note, text, detail);
    } else if (note.kind >= NoteKind::kRuntime && note.kind <= NoteKind::kOpenClDevice) {
      read_runtime(note, text);
    } else if (note.kind >= NoteKind::kCircumstance) {
      read_qualification(note, time, text, detail);
    } else if (note.kind >= NoteKind::kCpuSampling) {
      read_sampling(note, text, detail);
    } else if (note.kind >= NoteKind::kPush) {
      read_annotation(note, time, text, detail);
    } else if (note.kind >= NoteKind::kName) {
      read_description(note, time, text, detail);
    } else {
      read_state(note, time, text, detail);
    }
  }

  Notes finish(const std::optional<std::string>& capture) && {
    for (run::Range& range : notes_.ranges.ranges) {
      if (!range.is_closed) range.end = kStillOpen;
    }
    notes_.was_captured = !windows_.empty();
    if (capture == run::kProfilerSpan) add_ranges_for_windows();
    if (capture) notes_.captures = windows_;
    notes_.keep_captured();
    // Destructors and other threads can outlast the collector's exit handler.
    for (run::Range& range : notes_.ranges.ranges) {
      if ((range.is_closed ? range.end : range.start) > stopped_) range.is_captured = false;
    }
    return std::move(notes_);
  }

 private:
  void read_state(const chunk::Note& note, Time time, std::string_view text,
                  std::string_view detail) {
    switch (note.kind) {
      case NoteKind::kProcess:
        notes_.process = {static_cast<run::Pid>(note.a), static_cast<run::Pid>(note.b),
                          std::string(text)};
        notes_.first_time = time;
        break;
      case NoteKind::kBuffering:
      case NoteKind::kFinished:
        notes_.is_complete = note.kind == NoteKind::kFinished;
        break;
      case NoteKind::kCuda:
        notes_.process.used_cuda = true;
        notes_.versions = {note.a, note.b};
        break;
      case NoteKind::kFault:
        // NVIDIA's driver for OpenCL starts the collector as CUDA's does, but gives CUPTI no GPU.
        if (note.a == static_cast<int>(chunk::Fault::kNoGpu) &&
            notes_.runtimes.uses(chunk::Runtime::kOpenCl))
          break;
        // Only the first fault is reported, because it causes the others.
        if (std::exchange(has_fault_, true)) break;
        notes_.losses.push_back({.name = std::string(run::kIncomplete),
                                 .pid = notes_.process.pid,
                                 .detail = explain_fault(note, text, detail, notes_.versions)});
        break;
      case NoteKind::kDropped:
        notes_.losses.push_back(
            {"dropped", note.a, notes_.process.pid, since(origin_, note.b), time,
             "records came faster than they could be written; raise ASSAY_TRACE_MEMORY_MB"});
        break;
      case NoteKind::kStopped:
        stopped_ = time;
        break;
      case NoteKind::kCaptureBegins:
        windows_.emplace_back(time, kStillOpen);
        break;
      case NoteKind::kCaptureEnds:
        if (!windows_.empty()) windows_.back().second = time;
        break;
      default:
        base::fail("damaged: a note is of no known kind");
    }
  }

  void read_description(const chunk::Note& note, Time time, std::string_view text,
                        std::string_view detail) {
    const auto number = static_cast<std::uint32_t>(note.a);
    switch (note.kind) {
      case NoteKind::kName:
        if (note.a != std::ssize(notes_.names)) base::fail("damaged: a name is missing");
        notes_.names.push_back(text);
        break;
      case NoteKind::kLibrary:
        notes_.libraries.emplace_back(text);
        break;
      case NoteKind::kDevice:
        if (const auto facts = base::load<chunk::Device>(detail, 0, "a device");
            facts.is_visible != 0) {
          notes_.devices[number] = {number,
                                    static_cast<std::uint64_t>(note.b),
                                    std::string(text),
                                    fmt::format("sm_{}{}", facts.major, facts.minor),
                                    facts.memory_bytes,
                                    facts.multiprocessors};
        }
        break;
      case NoteKind::kContext:
        notes_.streams[static_cast<std::uint32_t>(note.b)] = "default";
        break;
      case NoteKind::kStream:
        notes_.streams.emplace(number, stream_kind(note.b));
        break;
      case NoteKind::kGraphNode:
        notes_.graph_nodes.push_back({note.tid, time, static_cast<std::uint64_t>(note.a),
                                      static_cast<std::uint64_t>(note.b)});
        break;
      default:
        notes_.has_migrations = false;
    }
  }

  void read_sampling(const chunk::Note& note, std::string_view text, std::string_view detail) {
    switch (note.kind) {
      case NoteKind::kCpuSampling:
        notes_.samples_cpu = note.a != 0;
        break;
      case NoteKind::kGap:
        if (note.a == static_cast<int>(chunk::Gap::kNoPerfEvents)) {
          notes_.lacks_perf_events = true;
        } else if (note.a == static_cast<int>(chunk::Gap::kNoCpuEvent)) {
          notes_.events_without_perf.insert(static_cast<chunk::Clock>(note.b));
        } else {
          notes_.losses.push_back(explain_gap(note, text, detail, notes_.versions));
          notes_.losses.back().pid = notes_.process.pid;
        }
        break;
      case NoteKind::kSampleName:
        if (note.a != std::ssize(notes_.sample_names)) base::fail("damaged: a name is missing");
        notes_.sample_names.push_back(text);
        break;
      case NoteKind::kGpuClock:
        notes_.gpu_kilohertz = note.b;
        break;
      default:
        base::fail("damaged: a note is of no known kind");
    }
  }

  void read_runtime(const chunk::Note& note, std::string_view text) {
    if (std::optional<run::Loss> loss = notes_.runtimes.read(note, text))
      notes_.losses.emplace_back(std::move(*loss)).pid = notes_.process.pid;
  }

  void read_counters(const chunk::Note& note, std::string_view text, std::string_view detail) {
    if (note.kind == NoteKind::kSampledCounter) {
      notes_.sampled_counters[static_cast<std::uint32_t>(note.a)].push_back(
          {text, static_cast<chunk::CounterState>(note.b)});
      return;
    }
    notes_.losses.push_back(explain_counter_loss(note, text, detail, notes_.versions));
    notes_.losses.back().pid = notes_.process.pid;
  }

  void read_qualification(const chunk::Note& note, Time time, std::string_view text,
                          std::string_view detail) {
    switch (note.kind) {
      case NoteKind::kCircumstance:
        notes_.circumstances.emplace(static_cast<chunk::Circumstance>(note.a), time);
        break;
      case NoteKind::kLaunchingKernel:
        notes_.launching_kernels.insert(text);
        break;
      case NoteKind::kPartition:
        notes_.partitions[static_cast<std::uint32_t>(note.a)] = note.b;
        break;
      case NoteKind::kClocks:
        notes_.clocks.push_back(base::load<chunk::ClockReading>(detail, 0, "the clocks"));
        break;
      case NoteKind::kDoubtfulName:
        notes_.doubtful_names.push_back(static_cast<std::uint32_t>(note.a));
        break;
      case NoteKind::kPayload:
        if (const auto owner = last_annotated_[note.tid])
          notes_.payloads.push_back({*owner, detail});
        break;
      default:
        base::fail("damaged: a note is of no known kind");
    }
  }

  // A pop or an end without its beginning is ignored: a forked child makes those.
  void read_annotation(const chunk::Note& note, Time time, std::string_view name,
                       std::string_view domain) {
    std::optional<run::PayloadOwner>& owner = last_annotated_[note.tid];
    if (note.kind != NoteKind::kThreadName) owner = {note.tid, time, note.kind == NoteKind::kMark};
    switch (note.kind) {
      case NoteKind::kPush:
        pushed_[{note.tid, domain}].push_back(open(note, time, name, domain));
        break;
      case NoteKind::kPop:
        owner.reset();
        if (auto& stack = pushed_[{note.tid, domain}]; !stack.empty()) {
          owner = close(stack.back(), time);
          stack.pop_back();
        }
        break;
      case NoteKind::kStart:
        started_[note.a] = open(note, time, name, domain);
        break;
      case NoteKind::kEnd:
        owner.reset();
        if (const auto range = started_.extract(note.a)) owner = close(range.mapped(), time);
        break;
      case NoteKind::kMark:
        notes_.marks.push_back({name, domain, note.tid, time});
        break;
      case NoteKind::kThreadName:
        if (const auto tid = static_cast<run::Tid>(note.a);
            note.b == 0 || !notes_.threads.contains(tid))
          notes_.threads[tid] = name;
        break;
      default:
        base::fail("damaged: a note is of no known kind");
    }
  }

  std::size_t open(const chunk::Note& note, Time time, std::string_view name,
                   std::string_view domain) {
    notes_.ranges.ranges.push_back({.start = time,
                                    .pid = notes_.process.pid,
                                    .tid = note.tid,
                                    .label = notes_.ranges.label_number(name, domain),
                                    .is_start_end = note.kind == NoteKind::kStart,
                                    .is_closed = false,
                                    .path = static_cast<run::PathId>(note.b)});
    return notes_.ranges.ranges.size() - 1;
  }

  run::PayloadOwner close(std::size_t number, Time time) {
    run::Range& range = notes_.ranges.ranges[number];
    range.end = std::max(time, range.start);
    range.is_closed = true;
    return {range.tid, range.start};
  }

  void add_ranges_for_windows() {
    const std::uint32_t label = notes_.ranges.label_number(run::kProfilerSpan, run::kOwnDomain);
    for (const auto& [start, end] : windows_) {
      notes_.ranges.ranges.push_back({.start = start,
                                      .end = end,
                                      .pid = notes_.process.pid,
                                      .label = label,
                                      .is_start_end = true,
                                      .is_closed = end != kStillOpen});
    }
  }

  std::int64_t origin_;
  Notes notes_;
  bool has_fault_ = false;
  Time stopped_ = kStillOpen;
  std::vector<std::pair<Time, Time>> windows_;
  std::map<std::pair<run::Tid, std::string_view>, std::vector<std::size_t>> pushed_;
  std::unordered_map<std::int64_t, std::size_t> started_;
  std::unordered_map<run::Tid, std::optional<run::PayloadOwner>> last_annotated_;
};

run::Value take_payload_value(base::Bytes& values) {
  const auto type = base::load<chunk::PayloadType>(values, 0, "a payload");
  values.remove_prefix(sizeof type);
  if (type == chunk::PayloadType::kUnread) return {};
  if (type == chunk::PayloadType::kText) return std::string(base::take_until(values, '\0'));
  const auto whole = base::load<std::int64_t>(values, 0, "a payload");
  values.remove_prefix(sizeof whole);
  if (type == chunk::PayloadType::kReal) return std::bit_cast<double>(whole);
  // SQLite's integers are signed, so a larger one keeps its digits as text.
  if (type == chunk::PayloadType::kUnsigned && whole < 0)
    return std::to_string(static_cast<std::uint64_t>(whole));
  return whole;
}

}  // namespace

void write_payloads(const Notes& notes, run::ProcessWriter& out) {
  for (const auto& [owner, bytes] : notes.sizes) out.add_payload(owner, "bytes", bytes);
  for (auto [owner, values] : notes.payloads) {
    while (!values.empty()) {
      const std::string_view name = base::take_until(values, '\0');
      out.add_payload(owner, name, take_payload_value(values));
    }
  }
}

bool Notes::was_capturing_at(Time time) const {
  return !captures || window_over(*captures, time, time) != nullptr;
}

void Notes::keep_captured() {
  if (!captures) return;
  std::erase_if(marks, [&](const Mark& mark) { return !was_capturing_at(mark.time); });
  std::erase_if(ranges.ranges, [&](const run::Range& range) {
    return window_over(*captures, range.start, range.end) == nullptr;
  });
  for (run::Range& range : ranges.ranges) {
    const auto* window = window_over(*captures, range.start, range.end);
    if (range.start < window->first || range.end > window->second) range.is_captured = false;
  }
}

std::string_view Notes::name_of(std::uint32_t id) const {
  const bool is_runtimes = (id & chunk::kOfRuntime) != 0;
  id &= ~chunk::kOfRuntime;
  if (id >= (is_runtimes ? runtimes.names.size() : names.size()))
    base::fail("damaged: a name is missing");
  return is_runtimes ? runtimes.names[id].text : names[id];
}

Notes read_notes(const ChunkFile& file, std::int64_t origin,
                 const std::optional<std::string>& capture) {
  NoteReader reader(origin);
  file.for_each_note([&](const chunk::Note& note, std::string_view text, std::string_view detail) {
    reader.read(note, text, detail);
  });
  return std::move(reader).finish(capture);
}

}  // namespace assay::importer
