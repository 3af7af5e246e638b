// Reads the CSV files of a trace. Columns are found by name, since each release has added some.
#include "base/file.hpp"
#include "base/text.hpp"
#include "import/rocprof/csv_table.hpp"
#include "import/rocprof/formats.hpp"

namespace assay::importer::rocprof {
namespace {

template <class Event>
Event timed_row(const CsvTable& row) {
  Event event;
  event.start = checked_time(row.whole("start_timestamp"), "start_timestamp");
  event.end = checked_time(row.whole("end_timestamp"), "end_timestamp");
  event.correlation = row.id_or_zero("correlation_id");
  return event;
}

void add_kernel_row(const CsvTable& row, Process& process) {
  auto work = timed_row<Work>(row);
  work.name = process.keep(plain_symbol(row.text("kernel_name")));
  if (work.name.empty()) base::fail("the kernel has no name");
  work.device = row.id("agent_id");
  work.queue = row.id_or_zero("queue_id");
  work.stream = row.id_or_zero("stream_id");
  work.dispatch = row.id_or_zero("dispatch_id");
  work.shape = shape_in(row);
  process.kernels.push_back(work);
}

void add_copy_row(const CsvTable& row, Process& process) {
  auto work = timed_row<Work>(row);
  work.stream = row.id_or_zero("stream_id");
  work.bytes = row.whole("bytes size");
  process.add_copy(work, base::to_upper(row.text("direction")), row.id("source_agent_id"),
                   row.id("destination_agent_id"));
}

void add_call_row(const CsvTable& row, Process& process) {
  auto event = timed_row<HostEvent>(row);
  event.name = row.text("function");
  event.tid = row.id("thread_id");
  process.add_host_event(base::to_upper(row.text("domain")), "", event);
  if (row.text("process_id").empty()) return;
  const run::Pid pid = row.id("process_id");
  if (process.pid.value_or(pid) != pid) {
    process.complaints.insert(
        "its files join several processes, so GPU work cannot be tied to its calls; give a folder "
        "with each one's own files");
  }
  process.pid = pid;
}

void add_agent_row(const CsvTable& row, Process& process) {
  if (base::to_upper(row.text("agent_type")) != "GPU") return;
  process.devices[row.id("logical_node_id")] = {.name = std::string(row.text("product_name")),
                                                .arch = std::string(row.text("name")),
                                                .multiprocessors = row.id_or_zero("cu_count")};
}

void add_row(const CsvTable& row, Process& process) {
  switch (row.kind()) {
    case CsvKind::kKernels:
      add_kernel_row(row, process);
      break;
    case CsvKind::kCopies:
      add_copy_row(row, process);
      break;
    case CsvKind::kCalls:
      add_call_row(row, process);
      break;
    case CsvKind::kAgents:
      add_agent_row(row, process);
      break;
    case CsvKind::kCounters:
      process.left_out.insert("counter_collection");
  }
}

}  // namespace

run::Shape shape_in(const CsvTable& row) {
  const run::Dimensions block = {row.id_or_zero("workgroup_size_x"),
                                 row.id_or_zero("workgroup_size_y"),
                                 row.id_or_zero("workgroup_size_z")};
  const run::Dimensions threads = {row.id_or_zero("grid_size_x"), row.id_or_zero("grid_size_y"),
                                   row.id_or_zero("grid_size_z")};
  return {.grid = blocks_of(threads, block),
          .block = block,
          .registers = row.id_or_zero("vgpr_count") + row.id_or_zero("accum_vgpr_count"),
          .static_shared_bytes = row.id_or_zero("lds_block_size group_segment_size"),
          .local_bytes = row.id_or_zero("scratch_size private_segment_size")};
}

void read_csv(const std::vector<std::filesystem::path>& files, std::optional<Decimal> decimal,
              Processes& processes) {
  std::map<std::string, Process*, std::less<>> by_guid;
  for (const std::filesystem::path& file : files) {
    base::about(file.string(), [&] {
      CsvTable table(base::MappedFile(file).bytes(), decimal);
      table.for_each_row([&] {
        auto known = by_guid.find(table.text("guid"));
        if (known == by_guid.end()) {
          known = by_guid.emplace(table.text("guid"), &processes.emplace_back()).first;
          known->second->source = file;
        }
        add_row(table, *known->second);
      });
    });
  }
}

}  // namespace assay::importer::rocprof
