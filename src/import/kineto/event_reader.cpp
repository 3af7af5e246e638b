#include "import/kineto/event_reader.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "import/shared/cupti_names.hpp"

namespace assay::importer::kineto {
namespace {

using namespace std::string_view_literals;
using run::WorkKind;

std::uint32_t id_in(JsonValue value) {
  return static_cast<std::uint32_t>(value.integer().value_or(0));
}

// Kineto's times are microseconds, whatever "displayTimeUnit" says.
std::optional<Time> time_in(JsonValue value, Time limit) {
  const std::optional<Time> time = value.integer(3);
  return time && *time > -kLongestTime && *time < limit ? time : std::nullopt;
}

// A pid or a tid may be a name, such as "stream 7" or "Spans".
std::int64_t number_or_hash(JsonValue value) {
  if (const auto number = value.integer()) return *number;
  std::string_view text = value.text();
  base::consume(text, "stream ");
  return base::parse_integer(text).value_or(base::hash(text) >> 33);
}

run::Dimensions dimensions_in(JsonValue list) {
  run::Dimensions sizes = {1, 1, 1};
  std::size_t count = 0;
  for (const JsonValue size : list) {
    if (count == sizes.size() || !valid_id(size.integer())) return {};
    sizes.at(count++) = id_in(size);
  }
  return count == 0 ? run::Dimensions() : sizes;
}

void append_sizes(std::string& text, JsonValue sizes) {
  text += '[';
  for (const JsonValue size : sizes) {
    if (text.back() != '[') text += ',';
    text += size.text();
  }
  text += ']';
}

// Kineto gives the sizes of the tensors in a list, but not their type.
void append_input(std::string& text, std::string_view type, JsonValue sizes,
                  std::string_view value) {
  const bool has_sizes = sizes.begin() != sizes.end();
  if (!value.empty()) {
    std::ranges::remove_copy(value, std::back_inserter(text), ' ');
  } else if (has_sizes && (*sizes.begin()).is(JsonKind::kList)) {
    text += '[';
    for (const JsonValue tensor : sizes) {
      text += text.back() == '[' ? "_" : ", _";
      append_sizes(text, tensor);
    }
    text += ']';
  } else {
    const auto short_type = type.empty() ? std::nullopt : run::short_tensor_type(type);
    text += short_type.value_or("_");
    if (short_type || has_sizes) append_sizes(text, sizes);
  }
}

void write_inputs(std::string& text, JsonValue types, JsonValue all_sizes, JsonValue values) {
  const auto take = [](JsonValue::Iterator& at, JsonValue list) {
    if (at == list.end()) return std::string_view();
    const std::string_view item = (*at).text();
    ++at;
    return item;
  };
  text.clear();
  JsonValue::Iterator type = types.begin();
  JsonValue::Iterator value = values.begin();
  for (const JsonValue sizes : all_sizes) {
    if (!text.empty()) text += ", ";
    append_input(text, take(type, types), sizes, take(value, values));
  }
}

run::Collective collective_in(JsonValue arguments) {
  run::Collective collective = {.kind = run::collective_kind(arguments["Collective name"].text()),
                                .type = run::element_type(arguments["dtype"].text())};
  const std::int64_t sent = arguments["In msg nelems"].integer().value_or(-1);
  const std::int64_t received = arguments["Out msg nelems"].integer().value_or(-1);
  collective.bytes = run::bytes_of_elements(
      collective.type, collective.kind == "all_to_all" ? sent : std::max(sent, received));
  if (const auto size = arguments["Group size"].integer(); size > 0) collective.ranks = size;
  const JsonValue group = arguments["Process Group Name"];
  collective.group = (group ? group : arguments["Process Group ID"]).text();
  return collective;
}

bool is_call_category(std::string_view category) {
  return category == "cuda_runtime"sv || category == "cuda_driver"sv || category == "Runtime"sv;
}

}  // namespace

void EventReader::read(JsonValue json) {
  Event event;
  json.for_each_member([&](std::string_view key, JsonValue value) {
    if (key == "ph"sv) {
      event.phase = value.text();
    } else if (key == "cat"sv) {
      event.category = value.text();
    } else if (key == "name"sv) {
      event.name = value.text();
    } else if (key == "pid"sv) {
      event.pid = value;
    } else if (key == "tid"sv) {
      event.tid = value;
    } else if (key == "ts"sv) {
      event.start = value;
    } else if (key == "dur"sv) {
      event.duration = value;
    } else if (key == "args"sv) {
      event.arguments = value;
    } else if (key == "id"sv) {
      event.id = value;
    }
  });
  if (event.phase == "X"sv) {
    read_span(event);
  } else if (event.phase == "s"sv || event.phase == "f"sv) {
    // The other arrows only repeat what the correlation ids say.
    if (event.category != "fwdbwd"sv && event.category != "forward_backward"sv) return;
    BackwardFlow& flow = trace_.backward_flows[number_or_hash(event.id)];
    (event.phase == "s"sv ? flow.forward : flow.backward) = host_event(event);
  } else if (event.phase == "i"sv || event.phase == "I"sv) {
    read_instant(event);
  } else if (event.phase == "M"sv) {
    read_metadata(event);
  } else if (const bool is_filler = json.is(JsonKind::kObject) && event.phase.empty() &&
                                    event.category.empty() && event.name.empty();
             !is_filler && !base::has_item("C t", event.phase)) {
    skip(event, "are of a form that Kineto does not write");
  }
}

void EventReader::skip(const Event& event, std::string_view why) {
  constexpr std::size_t kMostKinds = 16;
  const bool is_listed = trace_.unread.size() < kMostKinds;
  ++trace_.unread[fmt::format(
      "events of {} {}",
      is_listed ? fmt::format("category '{:.40}'", event.category) : "other categories", why)];
}

std::uint32_t EventReader::thread_of(const Event& event) {
  const Thread thread = {number_or_hash(event.pid),
                         static_cast<run::Tid>(number_or_hash(event.tid))};
  const auto [entry, is_new] = threads_.try_emplace({thread.pid, thread.tid}, threads_.size());
  if (is_new) trace_.threads.push_back(thread);
  return entry->second;
}

std::optional<HostEvent> EventReader::host_event(const Event& event) {
  const std::optional<Time> start = time_in(event.start, kLatestTime);
  if (!start) return std::nullopt;
  const Time duration = time_in(event.duration, kLongestTime).value_or(-1);
  return HostEvent{*start, duration < 0 ? kUnfinished : *start + duration, thread_of(event),
                   trace_.texts.number_of(event.name)};
}

void EventReader::read_span(const Event& event) {
  const std::string_view category = event.category;
  const bool is_operator = category == "cpu_op"sv || category == "Operator"sv;
  const bool is_python = category == "python_function"sv;
  const bool is_call = is_call_category(category);
  if (is_operator || is_python || is_call || category == "user_annotation"sv) {
    std::optional<HostEvent> host = host_event(event);
    if (!host || (is_call && event.name.empty())) {
      skip(event, "have no valid time or name");
    } else if (is_operator) {
      add_operator(event, *host);
    } else if (is_python) {
      trace_.python_calls.push_back(*host);
    } else if (is_call) {
      add_call(event, *host);
    } else {
      if (event.arguments["finished"].text() == "false") host->end = kUnfinished;
      trace_.ranges.push_back(*host);
      if (event.name.starts_with("nccl:")) add_operator(event, *host);
    }
  } else if (category == "kernel"sv || category == "Kernel"sv) {
    add_work(event, WorkKind::kLaunch);
  } else if (category == "gpu_memcpy"sv || category == "Memcpy"sv) {
    add_work(event, WorkKind::kCopy);
  } else if (category == "gpu_memset"sv || category == "Memset"sv) {
    add_work(event, WorkKind::kMemset);
  } else if (category == "cuda_sync"sv || category == "cuda_event"sv) {
    add_wait(event.arguments);
  } else if (category == "Trace"sv) {
    const std::optional<HostEvent> span = host_event(event);
    if (span && span->end != kUnfinished && event.name.starts_with("PyTorch Profiler"))
      trace_.window = {span->start, span->end};
  } else if (!base::has_item("gpu_user_annotation overhead external_correlation", category)) {
    skip(event, "are not known to this release, and may be GPU work");
  }
}

void EventReader::add_operator(const Event& event, const HostEvent& host) {
  OperatorEvent entry = {host};
  JsonValue types;
  JsonValue sizes;
  JsonValue values;
  event.arguments.for_each_member([&](std::string_view key, JsonValue value) {
    if (key == "External id"sv) {
      entry.external_id = id_in(value);
    } else if (key == "Input Dims"sv || key == "Input dims"sv) {
      sizes = value;
    } else if (key == "Input type"sv) {
      types = value;
    } else if (key == "Concrete Inputs"sv) {
      values = value;
    } else if (key == "Sequence number"sv) {
      entry.sequence = value.integer() >= 0 ? id_in(value) + 1 : 0;
    } else if (key == "Fwd thread id"sv) {
      entry.forward_thread = id_in(value);
    } else if (key == "Call stack"sv) {
      entry.stack = trace_.texts.number_of(value.text());
    }
  });
  write_inputs(inputs_, types, sizes, values);
  if (event.name.starts_with("nccl:")) {
    trace_.requested_collectives.emplace_back(host, run::collective_of_range(event.name, inputs_));
    if (event.category == "user_annotation"sv) return;
  } else if (event.name == "record_param_comms"sv) {
    trace_.requested_collectives.emplace_back(host, collective_in(event.arguments));
  }
  if (!inputs_.empty()) entry.inputs = trace_.texts.number_of(inputs_);
  trace_.operators.push_back(entry);
  if (event.category == "Operator"sv || event.name.starts_with("ProfilerStep#"))
    has_ranges_among_operators_ = true;
}

void EventReader::add_call(const Event& event, const HostEvent& host) {
  const JsonValue arguments = event.arguments;
  const std::uint32_t correlation = id_in(arguments["correlation"]);
  trace_.calls.push_back({host, correlation});
  if (!event.name.starts_with("hip")) return;
  trace_.is_amd = true;
  const JsonValue bytes = arguments["bytes"] ? arguments["bytes"] : arguments["size"];
  if (!bytes && !arguments["grid"]) return;
  trace_.call_arguments[correlation] = {
      bytes.integer(),
      arguments["kind"].integer(),
      {.grid = dimensions_in(arguments["grid"]),
       .block = dimensions_in(arguments["block"]),
       .dynamic_shared_bytes = id_in(arguments["shared memory"])}};
}

void EventReader::add_work(const Event& event, WorkKind kind) {
  const std::optional<Time> start = time_in(event.start, kLatestTime);
  const Time duration = time_in(event.duration, kLongestTime).value_or(-1);
  WorkEvent work = {{.start = start.value_or(0),
                     .end = start.value_or(0) + duration,
                     .has_times = start && duration >= 0 && (*start != 0 || duration != 0),
                     .device = id_in(event.pid),
                     .stream = static_cast<std::uint32_t>(number_or_hash(event.tid))},
                    kind,
                    trace_.texts.number_of(event.name)};
  run::Shape shape;
  event.arguments.for_each_member([&](std::string_view key, JsonValue value) {
    if (key == "correlation"sv) {
      work.record.correlation = id_in(value);
    } else if (key == "External id"sv || key == "external id"sv) {
      work.external_id = id_in(value);
    } else if (key == "device"sv) {
      work.record.device = id_in(value);
    } else if (key == "stream"sv) {
      work.record.stream = id_in(value);
    } else if (key == "grid"sv) {
      shape.grid = dimensions_in(value);
    } else if (key == "block"sv) {
      shape.block = dimensions_in(value);
    } else if (key == "registers per thread"sv) {
      shape.registers = id_in(value);
    } else if (key == "shared memory"sv) {
      shape.dynamic_shared_bytes = id_in(value);  // Kineto gives only the sum of the two kinds
    } else if (key == "bytes"sv) {
      work.bytes = value.integer().value_or(-1);
    } else if (key == "graph node id"sv) {
      work.record.graph_node = value.integer().value_or(0);
    } else if (key == "Collective name"sv) {
      trace_.collectives.push_back(collective_in(event.arguments));
      work.collective = static_cast<std::uint32_t>(trace_.collectives.size());
    }
  });
  if (kind == WorkKind::kLaunch) work.shape = &*trace_.shapes.insert(shape).first;
  trace_.work.push_back(work);
}

void EventReader::add_wait(JsonValue arguments) {
  const JsonValue event = arguments["wait_on_cuda_event_id"];
  trace_.waits.push_back({id_in(arguments["correlation"]), valid_id(arguments["stream"].integer()),
                          valid_id((event ? event : arguments["event_id"]).integer())});
}

void EventReader::read_instant(const Event& event) {
  if (event.name != "[memory]"sv) {
    const bool is_mark = event.category == "cpu_instant_event"sv || event.name == "[OutOfMemory]";
    if (const auto host = is_mark ? host_event(event) : std::nullopt)
      trace_.marks.push_back({host->start, host->start, host->thread, host->name});
    return;
  }
  constexpr std::int64_t kCuda = 1;  // these two are values of c10::DeviceType
  constexpr std::int64_t kHip = 6;
  const JsonValue arguments = event.arguments;
  const std::int64_t device_type = arguments["Device Type"].integer().value_or(0);
  if (device_type != kCuda && device_type != kHip) return;
  // The traces of 2021 lack the totals, without which the tensors from before the trace are
  // unknown.
  const auto allocated = arguments["Total Allocated"].integer();
  const std::optional<Time> time = time_in(event.start, kLatestTime);
  if (!allocated || !time) return;
  trace_.tensors.push_back({trace_.threads[thread_of(event)].tid, *time,
                            id_in(arguments["Device Id"]),
                            static_cast<std::uint64_t>(arguments["Addr"].integer().value_or(0)),
                            arguments["Bytes"].integer().value_or(0), *allocated,
                            arguments["Total Reserved"].integer().value_or(0)});
}

void EventReader::read_metadata(const Event& event) {
  std::string_view name = event.arguments["name"].text();
  if (event.name == "process_name") trace_.process_names[number_or_hash(event.pid)] = name;
  if (event.name != "thread_name") return;
  if (name.starts_with("thread ") && name.ends_with(')')) {
    name.remove_suffix(1);
    base::take_until(name, '(');
  }
  // A thread may be named twice, and the second name is then that of the process.
  trace_.thread_names.try_emplace(thread_of(event), name);
}

}  // namespace assay::importer::kineto
