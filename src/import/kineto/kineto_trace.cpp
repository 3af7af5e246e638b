#include "import/kineto/kineto_trace.hpp"

#include <re2/re2.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/kineto/event_reader.hpp"
#include "import/shared/cupti_names.hpp"

namespace assay::importer::kineto {
namespace {

void read_devices(JsonValue list, Trace& trace) {
  for (const JsonValue device : list) {
    const auto number = [&](std::string_view key) { return device[key].integer().value_or(0); };
    const std::string_view name = device["name"].text();
    trace.is_amd = trace.is_amd || number("warpSize") == 64 || name.starts_with("AMD");
    trace.devices.push_back(
        {.device = static_cast<std::uint32_t>(number("id")),
         .name = std::string(name),
         .arch = number("computeMajor") > 0
                     ? fmt::format("sm_{}{}", number("computeMajor"), number("computeMinor"))
                     : "",
         .memory_bytes = static_cast<std::uint64_t>(number("totalGlobalMem")),
         .multiprocessors = static_cast<std::uint32_t>(number("numSms"))});
  }
}

void read_log(JsonValue lines, Trace& trace) {
  static const RE2 kLoss(
      R"((stopped early\? = 1|Exceeded max GPU buffer count|Dropped \d+ activity records|)"
      R"(CollectTrace stopped by|CUPTI_ERROR_\w+))");
  for (const JsonValue line : lines) {
    if (std::string found; RE2::PartialMatch(line.text(), kLoss, &found)) trace.complaint = found;
  }
}

void read_property(std::string_view key, JsonValue value, Trace& trace) {
  if (key == "schemaVersion" && value.integer() != 1) {
    base::fail("this release reads Kineto's schema version 1, not {:.20}; use a newer Assay",
               value.text());
  } else if (key == "deviceProperties") {
    read_devices(value, trace);
  } else if (key == "distributedInfo") {
    trace.rank = valid_id(value["rank"].integer());
    trace.rank_count = valid_id(value["world_size"].integer());
  } else if (key == "baseTimeNanoseconds") {
    trace.base_time = value.integer().value_or(-1);
    if (trace.base_time < 0 || trace.base_time >= kLatestTime)
      base::fail("its baseTimeNanoseconds is not a time");
    trace.is_recent = true;
  } else if (key == "INFO" || key == "WARNING" || key == "ERROR") {
    read_log(value, trace);
  } else if (key == "cuda_runtime_version" || key == "cuda_driver_version") {
    trace.facts[std::string(key.substr(0, key.rfind('_')))] =
        cuda_version(value.integer().value_or(0));
  } else if (key == "roctracer_version" || key == "hip_runtime_version") {
    trace.is_amd = true;
  }
}

void read_json(Trace& trace, EventReader& events, bool wants_events) {
  JsonStream json(trace.path);
  const auto read_events = [&] {
    while (json.has_more(']')) {
      const JsonValue event = json.value();
      if (wants_events) events.read(event);
    }
  };
  bool has_events = json.enter('[');
  if (has_events) {
    read_events();
  } else if (json.enter('{')) {
    while (json.has_more('}')) {
      const std::string key = json.key();
      if (key == "traceEvents" && json.enter('[')) {
        read_events();
        has_events = true;
      } else {
        read_property(key, json.value(), trace);
      }
      if (trace.rank && !wants_events) return;
    }
  }
  if (!has_events) base::fail("is not a trace of PyTorch: it has no list \"traceEvents\"");
  json.require_end();
}

// Autograd's nodes have a sequence number, and PyTorch's operators have a namespace.
void move_ranges_from_operators(Trace& trace) {
  std::erase_if(trace.operators, [&](const OperatorEvent& entry) {
    const std::string& name = trace.texts[entry.name];
    const bool is_range = !base::contains(name, "::") &&
                          !base::has_item("detach detach_ record_param_comms", name) &&
                          (entry.sequence == 0 || base::contains(name, "#"));
    if (is_range) trace.ranges.push_back(entry);
    return is_range;
  });
}

template <class Visit>
void for_each_host_list(Trace& trace, const Visit& visit) {
  visit(trace.ranges);
  visit(trace.marks);
  visit(trace.operators);
  visit(trace.python_calls);
  visit(trace.calls);
}

void find_extent(Trace& trace) {
  std::optional<Window> extent = trace.window;
  const auto include = [&](Time start, Time end) {
    if (!extent) extent = {start, start};
    extent = {std::min(extent->start, start), std::max({extent->end, start, end})};
  };
  for_each_host_list(trace, [&](const auto& events) {
    for (const HostEvent& event : events) include(event.start, event.end);
  });
  for (const WorkEvent& work : trace.work) {
    if (work.record.has_times) include(work.record.start, work.record.end);
  }
  for (const run::TensorRecord& tensor : trace.tensors) include(tensor.time, tensor.time);
  trace.extent = extent.value_or(Window());
  if (trace.extent.end - trace.extent.start > kLongestTime)
    base::fail("damaged: its events are more than a year apart");
}

// An unfinished event outlasts the trace, which is how it is known from now on.
void put_in_order(Trace& trace) {
  for_each_host_list(trace, [&](auto& events) {
    for (HostEvent& event : events) {
      if (event.end == kUnfinished) event.end = trace.extent.end + 1;
    }
    std::ranges::stable_sort(events, [](const HostEvent& a, const HostEvent& b) {
      return a.start != b.start ? a.start < b.start : a.end > b.end;
    });
  });
  std::ranges::stable_sort(trace.work, {}, [](const WorkEvent& work) {
    return std::pair(work.record.correlation, work.record.start);
  });
  std::ranges::stable_sort(trace.tensors, {}, &run::TensorRecord::time);
}

std::int64_t main_pid_of(const Trace& trace) {
  const auto pid_of = [&](const HostEvent& event) { return trace.threads[event.thread].pid; };
  if (!trace.calls.empty()) return pid_of(trace.calls.front());
  if (!trace.operators.empty()) return pid_of(trace.operators.front());
  return trace.ranges.empty() ? 1 : pid_of(trace.ranges.front());
}

std::unique_ptr<Trace> read_file(const std::filesystem::path& path, bool wants_events) {
  auto trace = std::make_unique<Trace>();
  trace->path = path;
  base::about(path.string(), [&] {
    EventReader events(*trace);
    read_json(*trace, events, wants_events);
    if (events.has_ranges_among_operators()) move_ranges_from_operators(*trace);
    find_extent(*trace);
    put_in_order(*trace);
    trace->pid = main_pid_of(*trace);
  });
  return trace;
}

}  // namespace

std::unique_ptr<Trace> read_trace(const std::filesystem::path& path) {
  return read_file(path, true);
}

std::unique_ptr<Trace> read_trace_header(const std::filesystem::path& path) {
  return read_file(path, false);
}

}  // namespace assay::importer::kineto
