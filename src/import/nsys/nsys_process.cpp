#include "import/nsys/nsys_process.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"
#include "import/nsys/nsys_payloads.hpp"
#include "import/shared/cupti_names.hpp"
#include "run/process_writer.hpp"

namespace assay::importer {
namespace {

using run::SqlStatement;

// These values come from the table ENUM_NSYS_EVENT_TYPE, which old exports lack.
constexpr int kMark = 34;
constexpr int kThreadName = 39;
constexpr int kPushPop = 59;
constexpr int kStartEnd = 60;
constexpr int kDomainCreate = 75;

// Migrations of managed memory are three more kinds of copy.
constexpr int kFirstMigration = 11;
constexpr std::array<std::string_view, 3> kMigrations = {"host_to_device", "device_to_host",
                                                         "device_to_device"};

constexpr std::string_view kWorkColumns = "start end correlationId deviceId streamId ?graphNodeId ";
constexpr int kAfterWork = 6;

std::uint32_t small(const SqlStatement& row, int column) {
  return static_cast<std::uint32_t>(row.integer(column));
}

run::WorkRecord work_of(const SqlStatement& row) {
  return {row.integer(0), row.integer(1), row.integer(0) != 0 || row.integer(1) != 0, small(row, 2),
          small(row, 3),  small(row, 4),  static_cast<std::uint64_t>(row.integer(5))};
}

// Nsight Systems counts the kinds of memory from 0, and CUPTI from 1.
std::string_view memory_at(const SqlStatement& row, int column) {
  return memory_kind(row.is_null(column) ? 0 : std::int64_t{small(row, column)} + 1);
}

class NsysProcessImporter {
 public:
  NsysProcessImporter(const NsysExport& source, std::int64_t key, run::Writer& writer)
      : source_(source),
        writer_(writer),
        pid_(low_id(key)),
        of_process_(fmt::format("WHERE globalPid >> {} = {} ", kIdBits, key)),
        of_threads_(fmt::format("WHERE globalTid >> {} = {} ", kIdBits, key)) {}

  void run(const NsysSession& session, bool used_cuda) {
    run::Process process = {.pid = pid_, .used_cuda = used_cuda};
    source_.read("PROCESSES", "name", of_process_, [&](const SqlStatement& row) {
      process.name = std::filesystem::path(row.text(0)).filename();
    });
    read_annotations("eventType = " + std::to_string(kDomainCreate),
                     [&](const SqlStatement& row, std::string_view name, std::string_view) {
                       domains_[row.integer(4)] = name;
                     });
    run::ProcessWriter out(writer_, process, read_ranges(session), read_graph_nodes());
    add_marks_and_threads(out);
    add_payloads(out);
    if (used_cuda) add_devices(out);
    add_streams(out);
    add_calls(out);
    add_kernels(out);
    add_transfers(out);
    add_waits_and_allocations(out);
    out.finish();
  }

 private:
  template <class Visit>
  void read_annotations(const std::string& condition, const Visit& visit) const {
    source_.read("NVTX_EVENTS", "eventType start end globalTid ?domainId ?text ?textId",
                 of_threads_ + "AND " + condition, [&](const SqlStatement& row) {
                   const std::int64_t domain = row.integer(4);
                   const auto named = domains_.find(domain);
                   const std::string unnamed = domain == 0 ? "" : std::to_string(domain);
                   visit(row, row.is_null(5) ? source_.string_at(row, 6) : row.text(5),
                         named == domains_.end() ? unnamed : named->second);
                 });
  }

  [[nodiscard]] run::RangeList read_ranges(const NsysSession& session) const {
    run::RangeList list;
    read_annotations(
        fmt::format("eventType IN ({}, {})", kPushPop, kStartEnd),
        [&](const SqlStatement& row, std::string_view name, std::string_view domain) {
          const run::Time start = row.integer(1);
          const run::Time end = row.maybe_integer(2).value_or(session.end);
          list.ranges.push_back({.start = start,
                                 .end = std::max(start, end),
                                 .pid = pid_,
                                 .tid = low_id(row.integer(3)),
                                 .label = list.label_number(name, domain),
                                 .is_start_end = row.integer(0) == kStartEnd,
                                 .is_closed = end != session.end,
                                 .is_captured = end != session.end || !session.was_cut_off});
        });
    if (session.began_with_profiler_start) {
      list.ranges.push_back({.end = session.end + 1,
                             .pid = pid_,
                             .label = list.label_number(run::kProfilerSpan, run::kOwnDomain),
                             .is_start_end = true});
    }
    return list;
  }

  [[nodiscard]] std::vector<run::GraphNodeRecord> read_graph_nodes() const {
    std::vector<run::GraphNodeRecord> nodes;
    for (const std::string_view table : {"CUDA_GRAPH_NODE_EVENTS", "CUDA_GRAPH_EVENTS"}) {
      source_.read(table, "globalTid start ?graphNodeId ?originalGraphNodeId", of_threads_,
                   [&](const SqlStatement& row) {
                     if (row.is_null(2)) return;
                     nodes.push_back({low_id(row.integer(0)), row.integer(1),
                                      static_cast<std::uint64_t>(row.integer(2)),
                                      static_cast<std::uint64_t>(row.integer(3))});
                   });
    }
    return nodes;
  }

  void add_marks_and_threads(run::ProcessWriter& out) const {
    read_annotations(fmt::format("eventType IN ({}, {})", kMark, kThreadName),
                     [&](const SqlStatement& row, std::string_view name, std::string_view domain) {
                       const run::Tid tid = low_id(row.integer(3));
                       if (row.integer(0) == kMark) {
                         out.add_mark(name, domain, tid, row.integer(1));
                       } else {
                         out.add_thread(tid, name);
                       }
                     });
  }

  void add_payloads(run::ProcessWriter& out) const {
    if (!source_.has_rows("NVTX_PAYLOAD_SCHEMA_ENTRIES")) return;
    const NsysPayloads payloads(source_);
    source_.read("NVTX_EVENTS", "eventType start globalTid ?binaryData", of_threads_,
                 [&](const SqlStatement& row) {
                   payloads.write(row.text(3),
                                  {low_id(row.integer(2)), row.integer(1), row.integer(0) == kMark},
                                  out);
                 });
  }

  void add_devices(run::ProcessWriter& out) const {
    std::map<std::int64_t, std::uint32_t> numbers;
    source_.read("TARGET_INFO_CUDA_DEVICE", "gpuId cudaId", fmt::format("WHERE pid = {}", pid_),
                 [&](const SqlStatement& row) { numbers[row.integer(0)] = small(row, 1); });
    std::map<std::uint32_t, run::DeviceRecord> devices;
    // Each table adds what it knows: until 2021 the second had little but names.
    const auto take = [&](const SqlStatement& row) {
      if (row.is_null(0) || (!numbers.empty() && !numbers.contains(row.integer(0)))) return;
      run::DeviceRecord& device = devices[small(row, 0)];
      device.device = numbers.empty() ? small(row, 0) : numbers.at(row.integer(0));
      device.identity = small(row, 0);
      if (!row.text(1).empty()) device.name = row.text(1);
      if (row.integer(2) > 0) device.arch = fmt::format("sm_{}{}", row.integer(2), row.integer(3));
      if (row.integer(4) > 0) device.memory_bytes = static_cast<std::uint64_t>(row.integer(4));
      if (row.integer(5) > 0) device.multiprocessors = small(row, 5);
    };
    source_.read("TARGET_INFO_CUDA_GPU",
                 "?deviceId ?name ?computeCapabilityMajor ?computeCapabilityMinor "
                 "?globalMemorySize ?numMultiprocessors",
                 "", take);
    source_.read("TARGET_INFO_GPU", "?id ?name ?computeMajor ?computeMinor ?totalMemory ?smCount",
                 "", take);
    for (const auto& [id, device] : devices) out.add_device(device);
  }

  void add_streams(run::ProcessWriter& out) const {
    const std::string of_pid = fmt::format("WHERE processId = {}", pid_);
    std::map<std::uint32_t, std::string_view> kinds;
    source_.read("TARGET_INFO_CUDA_STREAM", "streamId ?flag", of_pid, [&](const SqlStatement& row) {
      kinds[small(row, 0)] = stream_kind(row.integer(1));
    });
    const auto set_default = [&](const SqlStatement& row) { kinds[small(row, 0)] = "default"; };
    source_.read("TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId", of_pid, set_default);
    source_.read("TARGET_INFO_CUDA_NULL_STREAM", "streamId", of_pid, set_default);
    for (const auto& [stream, kind] : kinds) out.add_stream(stream, kind);
  }

  void add_calls(run::ProcessWriter& out) const {
    source_.read("CUPTI_ACTIVITY_KIND_RUNTIME",
                 "nameId globalTid start end correlationId ?returnValue",
                 of_threads_ + "ORDER BY start, [end] DESC", [&](const SqlStatement& row) {
                   const std::string_view name = source_.string_at(row, 0);
                   if (name.empty()) base::fail("{}: damaged: a call has no name", source_.name());
                   out.add_call({name, low_id(row.integer(1)), row.integer(2), row.integer(3),
                                 small(row, 4), small(row, 5)});
                 });
  }

  void read_work(std::string_view kind, std::string_view columns,
                 const NsysExport::Visitor& visit) const {
    source_.read(fmt::format("CUPTI_ACTIVITY_KIND_{}", kind),
                 fmt::format("{}{}", kWorkColumns, columns),
                 of_process_ + "ORDER BY correlationId, start", visit);
  }

  void add_kernels(run::ProcessWriter& out) const {
    read_work("KERNEL",
              "?mangledName ?demangledName ?shortName ?gridX ?gridY ?gridZ ?blockX ?blockY ?blockZ "
              "?clusterX ?clusterY ?clusterZ ?registersPerThread ?staticSharedMemory "
              "?dynamicSharedMemory ?localMemoryPerThread ?launchType",
              [&](const SqlStatement& row) {
                const auto at = [&](int column) { return small(row, kAfterWork + column); };
                std::string_view symbol;
                for (int column = 0; column < 3 && symbol.empty(); ++column)
                  symbol = source_.string_at(row, kAfterWork + column);
                out.add_launch(work_of(row), binary::without_signature(symbol),
                               {{at(3), at(4), at(5)},
                                {at(6), at(7), at(8)},
                                {at(9), at(10), at(11)},
                                at(12),
                                at(13),
                                at(14),
                                at(15),
                                at(16) == 2 || at(16) == 3});
              });
    read_work("GRAPH_TRACE", "", [&](const SqlStatement& row) { out.add_graph_run(work_of(row)); });
  }

  void add_transfers(run::ProcessWriter& out) const {
    read_work("MEMCPY", "bytes copyKind ?srcKind ?dstKind ?migrationCause",
              [&](const SqlStatement& row) {
                const std::int64_t bytes = row.integer(kAfterWork);
                const std::uint32_t kind = small(row, kAfterWork + 1);
                if (kind - kFirstMigration < kMigrations.size()) {
                  out.add_migration(work_of(row), kMigrations.at(kind - kFirstMigration), bytes,
                                    migration_cause(row.integer(kAfterWork + 4)));
                } else {
                  out.add_copy(work_of(row), copy_kind(kind), bytes, memory_at(row, kAfterWork + 2),
                               memory_at(row, kAfterWork + 3));
                }
              });
    read_work("MEMSET", "bytes ?value ?memKind", [&](const SqlStatement& row) {
      out.add_memset(work_of(row), row.integer(kAfterWork), small(row, kAfterWork + 1),
                     memory_at(row, kAfterWork + 2));
    });
  }

  void add_waits_and_allocations(run::ProcessWriter& out) const {
    for (const std::string_view table :
         {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "CUPTI_ACTIVITY_KIND_CUDA_EVENT"}) {
      source_.read(table, "correlationId ?streamId ?eventId", of_process_,
                   [&](const SqlStatement& row) {
                     out.add_wait(small(row, 0), valid_id(row.maybe_integer(1)),
                                  valid_id(row.maybe_integer(2)));
                   });
    }
    source_.read(
        "CUDA_GPU_MEMORY_USAGE_EVENTS",
        "memoryOperationType memKind bytes address deviceId ?streamId start correlationId",
        of_process_ + "ORDER BY start", [&](const SqlStatement& row) {
          out.add_allocation({row.integer(0) != 0, memory_at(row, 1),
                              static_cast<std::uint64_t>(row.integer(2)),
                              static_cast<std::uint64_t>(row.integer(3)), small(row, 4),
                              valid_id(row.maybe_integer(5)), row.integer(6), small(row, 7)});
        });
  }

  const NsysExport& source_;
  run::Writer& writer_;
  run::Pid pid_;
  std::string of_process_;
  std::string of_threads_;
  std::map<std::int64_t, std::string> domains_;
};

}  // namespace

void import_nsys_process(const NsysExport& source, const NsysSession& session, std::int64_t key,
                         bool used_cuda, run::Writer& writer) {
  NsysProcessImporter(source, key, writer).run(session, used_cuda);
}

}  // namespace assay::importer
