// Holds what Assay keeps of one trace of PyTorch's profiler. Kineto, which writes these traces,
// puts events in no useful order, so nothing can be written until all have been read.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "run/frameworks/collectives.hpp"
#include "run/operators.hpp"

namespace assay::importer::kineto {

using run::Time;

// Stores each distinct text once. The empty text has the number 0.
class Texts {
 public:
  Texts() { number_of(""); }

  std::uint32_t number_of(std::string_view text) {
    if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
    const auto number = static_cast<std::uint32_t>(texts_.size());
    numbers_.emplace(texts_.emplace_back(text), number);
    return number;
  }
  const std::string& operator[](std::uint32_t number) const { return texts_[number]; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

struct Thread {
  std::int64_t pid = 0;
  run::Tid tid = 0;
};

// An event that had not ended when the trace did has this end, until the reader has finished.
constexpr Time kUnfinished = std::numeric_limits<Time>::min();

struct HostEvent {
  Time start = 0;
  Time end = 0;
  std::uint32_t thread = 0;  // a place in Trace::threads
  std::uint32_t name = 0;    // this and the other texts are numbers in Trace::texts
};

struct OperatorEvent : HostEvent {
  std::uint32_t inputs = 0;
  std::uint32_t stack = 0;           // "file(line): function;...", innermost first
  std::uint32_t sequence = 0;        // one more than autograd's number, or 0
  std::uint32_t forward_thread = 0;  // of a backward operator: PyTorch's own number for it
  std::uint32_t external_id = 0;
  std::uint32_t link_thread = 0;  // a place in Trace::threads: whose sequence the number is from
};

struct CallEvent : HostEvent {
  std::uint32_t correlation = 0;
};

// HIP's calls have arguments that the records of their work lack, or get wrong.
struct CallArguments {
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> copy_kind;
  run::Shape shape;
};

struct WorkEvent {
  run::WorkRecord record;
  run::WorkKind kind = run::WorkKind::kLaunch;
  std::uint32_t name = 0;
  std::uint32_t external_id = 0;
  std::uint32_t collective = 0;       // one more than a place in Trace::collectives, or 0
  const run::Shape* shape = nullptr;  // of a launch, in Trace::shapes
  std::int64_t bytes = -1;            // negative if it is not known
};

struct WaitEvent {
  std::uint32_t correlation = 0;
  std::optional<std::uint32_t> stream;
  std::optional<std::uint32_t> event;
};

// The arrow from a forward operator to its backward one. Each end lies at an operator's start.
struct BackwardFlow {
  std::optional<HostEvent> forward;
  std::optional<HostEvent> backward;
};

struct Window {
  Time start = 0;
  Time end = 0;
};

// Times are nanoseconds since `base_time`. Host events are in order of their start, outer ones
// first, and work is in the order of its calls.
struct Trace {
  std::filesystem::path path;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> rank_count;
  Time base_time = 0;
  bool is_recent = false;  // it is from 2024 or later
  bool is_amd = false;
  std::optional<Window> window;  // the time in which the profiler was active
  Window extent;                 // of the window and all events
  std::int64_t pid = 0;
  std::map<std::string, std::string> facts;

  Texts texts;
  std::vector<Thread> threads;
  std::map<std::int64_t, std::string> process_names;
  std::map<std::uint32_t, std::string> thread_names;
  std::vector<run::DeviceRecord> devices;

  std::vector<HostEvent> ranges;
  std::vector<HostEvent> marks;
  std::vector<OperatorEvent> operators;
  std::vector<HostEvent> python_calls;
  std::vector<CallEvent> calls;
  std::unordered_map<std::uint32_t, CallArguments> call_arguments;  // by correlation
  std::vector<WorkEvent> work;
  std::set<run::Shape> shapes;
  std::vector<WaitEvent> waits;
  std::vector<run::TensorRecord> tensors;
  std::unordered_map<std::int64_t, BackwardFlow> backward_flows;
  std::vector<run::Collective> collectives;
  std::vector<std::pair<HostEvent, run::Collective>> requested_collectives;

  std::map<std::string, std::int64_t> unread;  // counts of events, by a phrase that names them
  std::optional<std::string> complaint;        // from the profiler's log, if it lost records

  [[nodiscard]] run::Tid tid_of(const HostEvent& event) const { return threads[event.thread].tid; }
  [[nodiscard]] std::size_t event_count() const {
    return operators.size() + python_calls.size() + calls.size() + work.size() + tensors.size();
  }
};

// Both raise an error that names the file.
std::unique_ptr<Trace> read_trace(const std::filesystem::path& path);

// Reads only as far as it must to learn the trace's rank.
std::unique_ptr<Trace> read_trace_header(const std::filesystem::path& path);

}  // namespace assay::importer::kineto
