// Reads rocprofv3's JSON. Records name their kernels and calls by number, and the tables of names
// may come before them or after, so numbers are resolved at the end of each process.
#include <re2/re2.h>

#include "base/stop.hpp"
#include "base/text.hpp"
#include "import/rocprof/formats.hpp"
#include "import/shared/json_stream.hpp"

namespace assay::importer::rocprof {
namespace {

std::uint32_t id_in(JsonValue record, std::string_view key) {
  return checked_id(record[key].integer(), key);
}

std::uint32_t id_or_zero(JsonValue value) {
  return checked_id(value.integer().value_or(0), "a size or an id");
}

run::Dimensions sizes_in(JsonValue sizes) {
  return {id_or_zero(sizes["x"]), id_or_zero(sizes["y"]), id_or_zero(sizes["z"])};
}

template <class Event>
Event timed(JsonValue record) {
  Event event;
  event.start = checked_time(record["start_timestamp"].integer(), "start_timestamp");
  event.end = checked_time(record["end_timestamp"].integer(), "end_timestamp");
  event.correlation = checked_id(record["correlation_id"]["internal"].integer(), "correlation_id");
  return event;
}

class JsonProcessReader {
 public:
  JsonProcessReader(JsonStream& json, Process& process) : json_(json), process_(process) {}

  void read() && {
    for_each_key("a process", [&](const std::string& key) {
      if (key == "metadata") {
        read_metadata(json_.value());
      } else if (key == "agents") {
        for_each_item(key, [&](JsonValue agent) { add_agent(agent); });
      } else if (key == "kernel_symbols") {
        for_each_item(key, [&](JsonValue symbol) { add_symbol(symbol); });
      } else if (key == "strings") {
        for_each_key(key, [&](const std::string& table) { read_strings(table); });
      } else if (key == "buffer_records" || key == "callback_records") {
        for_each_key(key, [&](const std::string& domain) { read_records(domain); });
      } else {
        json_.value();
      }
    });
    resolve_kernels();
    resolve_others();
  }

 private:
  struct Symbol {
    std::string name;
    std::uint32_t registers = 0;
  };
  struct Kind {
    std::string name;
    std::vector<std::string> operations;
  };
  using Operation = std::pair<std::uint32_t, std::uint32_t>;  // a kind, and a place in its list
  struct Dispatch {
    Work work;
    std::int64_t symbol = 0;
    std::string_view agent;
  };
  struct Copy {
    Work work;
    Operation operation;
    std::string_view source;
    std::string_view target;
  };

  template <class Visit>
  void for_each_key(std::string_view what, const Visit& visit) {
    if (!json_.enter('{')) base::fail("damaged: {} is not an object", what);
    while (json_.has_more('}')) visit(json_.key());
  }

  template <class Visit>
  void for_each_item(std::string_view what, const Visit& visit) {
    if (!json_.enter('[')) base::fail("damaged: {} is not a list", what);
    base::about(what, [&] {
      while (json_.has_more(']')) {
        base::stop_if_asked();
        visit(json_.value());
      }
    });
  }

  void read_metadata(JsonValue metadata) {
    if (metadata["pid"]) process_.pid = id_in(metadata, "pid");
    const JsonValue command = metadata["command"];
    if (command.begin() != command.end())
      process_.command = std::filesystem::path((*command.begin()).text()).filename();
  }

  // A handle may take all 64 bits, so it is kept as text.
  std::string_view handle_in(JsonValue id) { return process_.keep(id["handle"].text()); }

  void add_agent(JsonValue agent) {
    const std::uint32_t number = checked_id(
        agent["logical_node_id"].integer().value_or(std::ssize(agents_)), "logical_node_id");
    agents_[handle_in(agent["id"])] = number;
    if (!agent["name"].text().starts_with("gfx")) return;
    process_.devices[number] = {.name = std::string(agent["product_name"].text()),
                                .arch = std::string(agent["name"].text()),
                                .multiprocessors = id_or_zero(agent["cu_count"])};
  }

  void add_symbol(JsonValue symbol) {
    const std::string_view name = symbol["kernel_name"].text();
    symbols_[symbol["kernel_id"].integer().value_or(-1)] = {
        std::string(plain_symbol(name.empty() ? symbol["formatted_kernel_name"].text() : name)),
        id_or_zero(symbol["arch_vgpr_count"]) + id_or_zero(symbol["accum_vgpr_count"])};
  }

  void read_strings(const std::string& table) {
    if (table == "buffer_records") {
      for_each_item(table, [&](JsonValue entry) {
        Kind& kind = kinds_.emplace_back(Kind{std::string(entry["kind"].text())});
        for (const JsonValue name : entry["operations"]) kind.operations.emplace_back(name.text());
      });
    } else if (table == "marker_api") {
      for_each_item(table, [&](JsonValue entry) {
        messages_[id_in(entry, "key")] = process_.keep(entry["value"].text());
      });
    } else {
      json_.value();
    }
  }

  void read_records(const std::string& domain) {
    for_each_item(domain, [&](JsonValue record) {
      if (domain == "kernel_dispatch") {
        add_dispatch(record);
      } else if (domain == "memory_copy") {
        add_copy(record);
      } else if (base::has_item("hip_api hsa_api marker_api", domain)) {
        auto event = timed<HostEvent>(record);
        event.tid = id_in(record, "thread_id");
        events_.emplace_back(event, Operation(id_in(record, "kind"), id_in(record, "operation")));
      } else {
        process_.left_out.insert(domain);
      }
    });
  }

  void add_dispatch(JsonValue record) {
    const JsonValue info = record["dispatch_info"];
    auto work = timed<Work>(record);
    work.queue = id_or_zero(info["queue_id"]["handle"]);
    work.stream = id_or_zero(record["stream_id"]["handle"]);
    work.dispatch = id_or_zero(info["dispatch_id"]);
    work.shape.block = sizes_in(info["workgroup_size"]);
    work.shape.grid = blocks_of(sizes_in(info["grid_size"]), work.shape.block);
    work.shape.static_shared_bytes = id_or_zero(info["group_segment_size"]);
    work.shape.local_bytes = id_or_zero(info["private_segment_size"]);
    dispatches_.push_back({work, id_in(info, "kernel_id"), handle_in(info["agent_id"])});
  }

  void add_copy(JsonValue record) {
    auto work = timed<Work>(record);
    work.stream = id_or_zero(record["stream_id"]["handle"]);
    if (record["bytes"].integer() >= 0) work.bytes = record["bytes"].integer();
    copies_.push_back({work,
                       {id_in(record, "kind"), id_in(record, "operation")},
                       handle_in(record["src_agent_id"]),
                       handle_in(record["dst_agent_id"])});
  }

  [[nodiscard]] std::uint32_t number_of(std::string_view agent) const {
    const auto known = agents_.find(agent);
    if (known == agents_.end())
      base::fail("damaged: it does not describe the agent '{:.40}'", agent);
    return known->second;
  }

  [[nodiscard]] const std::string& name_of(Operation operation) const {
    const auto [kind, number] = operation;
    if (kind >= kinds_.size() || number >= kinds_[kind].operations.size())
      base::fail("damaged: it does not name operation {} of kind {}", number, kind);
    return kinds_[kind].operations[number];
  }

  void resolve_kernels() {
    for (auto& [work, id, agent] : dispatches_) {
      const auto symbol = symbols_.find(id);
      if (symbol == symbols_.end() || symbol->second.name.empty())
        base::fail("damaged: it does not name the kernel with the id {}", id);
      work.name = process_.keep(symbol->second.name);
      work.shape.registers = symbol->second.registers;
      work.device = number_of(agent);
      process_.kernels.push_back(work);
    }
  }

  void resolve_others() {
    for (const auto& [work, operation, source, target] : copies_)
      process_.add_copy(work, name_of(operation), number_of(source), number_of(target));
    for (auto& [event, operation] : events_) {
      const std::string& name = name_of(operation);
      const std::string& domain = kinds_[operation.first].name;
      const std::string_view message =
          domain.starts_with("MARKER_CORE") ? messages_[event.correlation] : "";
      event.name = message.empty() ? std::string_view(name) : message;
      process_.add_host_event(domain, name, event);
    }
  }

  JsonStream& json_;
  Process& process_;
  std::map<std::string_view, std::uint32_t> agents_;
  std::unordered_map<std::int64_t, Symbol> symbols_;
  std::vector<Kind> kinds_;
  std::unordered_map<std::uint32_t, std::string_view> messages_;  // by correlation id
  std::deque<Dispatch> dispatches_;
  std::deque<Copy> copies_;
  std::deque<std::pair<HostEvent, Operation>> events_;
};

}  // namespace

bool is_json(const std::filesystem::path& path) {
  static const RE2 kStart(R"(\A\{\s*"rocprofiler-sdk-tool")", RE2::Latin1);
  return RE2::PartialMatch(start_of_json(path), kStart);
}

void read_json(const std::filesystem::path& path, Processes& processes) {
  JsonStream json(path);
  if (!json.enter('{') || !json.has_more('}') || json.key() != "rocprofiler-sdk-tool" ||
      !json.enter('['))
    base::fail("is not JSON of rocprofv3: it has no list \"rocprofiler-sdk-tool\"");
  while (json.has_more(']')) {
    Process& process = processes.emplace_back();
    process.source = path;
    JsonProcessReader(json, process).read();
  }
  if (json.has_more('}')) base::fail("has more than the list \"rocprofiler-sdk-tool\"");
  json.require_end();
}

}  // namespace assay::importer::rocprof
