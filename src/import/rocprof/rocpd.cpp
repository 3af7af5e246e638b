// Reads rocprofv3's database through its views, which AMD keeps as the tables behind them change.
#include "base/text.hpp"
#include "import/rocprof/formats.hpp"

namespace assay::importer::rocprof {
namespace {

using run::SqlStatement;

class RocpdReader {
 public:
  RocpdReader(const std::filesystem::path& path, Processes& processes)
      : path_(path), database_(run::Database::open_for_reading(path, path)), all_(processes) {}

  void read() && {
    read_kernels();
    read_copies();
    read_events("regions", "start, \"end\"");
    read_events("samples", "timestamp, timestamp");
    read_agents();
    require_all("kernels", "rocpd_kernel_dispatch");
    require_all("memory_copies", "rocpd_memory_copy");
    require_all("regions", "rocpd_region");
    for (const char* table : {"rocpd_pmc_event", "rocpd_memory_allocate"}) {
      if (database_.columns_of(table).empty() || rows_in(table) == 0) continue;
      for (const auto& [key, process] : processes_) process->left_out.insert(table);
    }
  }

 private:
  [[nodiscard]] std::int64_t rows_in(std::string_view table) const {
    SqlStatement row = database_.query(fmt::format("SELECT count(*) FROM {}", table));
    return row.next() ? row.integer(0) : 0;
  }

  // Returns the first of these columns that the view has, or else 0.
  [[nodiscard]] std::string_view any_of(std::string_view view, std::string_view names) const {
    const std::vector<std::string> columns = database_.columns_of(view);
    for (const std::string_view name : base::split(names)) {
      if (std::ranges::count(columns, name) > 0) return name;
    }
    return "0";
  }

  // Each row begins with the columns guid, pid and stack_id, and then has two times.
  template <class Event, class Visit>
  void for_each_row(std::string_view view, std::string_view columns, const Visit& visit) {
    SqlStatement row =
        database_.query(fmt::format("SELECT guid, pid, stack_id, {} FROM {}", columns, view));
    while (row.next()) {
      ++rows_read_[view];
      base::about(fmt::format("{}: {}", database_.name(), view), [&] {
        Event event;
        event.correlation = checked_id(row.integer(2), "stack_id");
        event.start = checked_time(row.maybe_integer(3), "a start");
        event.end = checked_time(row.maybe_integer(4), "an end");
        visit(process_of(row), event, row);
      });
    }
  }

  Process& process_of(const SqlStatement& row) {
    const run::Pid pid = checked_id(row.maybe_integer(1), "pid");
    Process*& process = processes_[{std::string(row.text(0)), pid}];
    if (process == nullptr) {
      process = &all_.emplace_back();
      process->source = path_;
      process->pid = pid;
    }
    return *process;
  }

  static std::uint32_t id_at(const SqlStatement& row, int column) {
    return checked_id(row.integer(column), "a size or an id");
  }

  void read_kernels() {
    const std::string columns = fmt::format(
        "start, \"end\", name, agent_abs_index, queue_id, stream_id, dispatch_id, grid_x, grid_y, "
        "grid_z, workgroup_x, workgroup_y, workgroup_z, lds_size, scratch_size, {} + {}",
        any_of("kernels", "vgpr_count arch_vgpr_count"), any_of("kernels", "accum_vgpr_count"));
    for_each_row<Work>(
        "kernels", columns, [](Process& process, Work work, const SqlStatement& row) {
          work.name = process.keep(plain_symbol(row.text(5)));
          if (work.name.empty()) base::fail("damaged: a kernel has no name");
          work.device = id_at(row, 6);
          work.queue = id_at(row, 7);
          work.stream = id_at(row, 8);
          work.dispatch = id_at(row, 9);
          work.shape.block = {id_at(row, 13), id_at(row, 14), id_at(row, 15)};
          work.shape.grid =
              blocks_of({id_at(row, 10), id_at(row, 11), id_at(row, 12)}, work.shape.block);
          work.shape.static_shared_bytes = id_at(row, 16);
          work.shape.local_bytes = id_at(row, 17);
          work.shape.registers = id_at(row, 18);
          process.kernels.push_back(work);
        });
  }

  void read_copies() {
    for_each_row<Work>(
        "memory_copies",
        "start, \"end\", name, src_agent_abs_index, dst_agent_abs_index, stream_id, size",
        [](Process& process, Work work, const SqlStatement& row) {
          work.stream = id_at(row, 8);
          if (row.maybe_integer(9) >= 0) work.bytes = row.integer(9);
          process.add_copy(work, row.text(5), id_at(row, 6), id_at(row, 7));
        });
  }

  // An event without length, such as a mark, is a sample. A label has its text in `extdata`.
  void read_events(std::string_view view, std::string_view times) {
    const std::string columns = fmt::format(
        "{}, tid, category, name, CASE WHEN category GLOB 'MARKER_CORE*' AND json_valid(extdata) "
        "THEN json_extract(extdata, '$.message') END",
        times);
    for_each_row<HostEvent>(
        view, columns, [&](Process& process, HostEvent event, const SqlStatement& row) {
          event.tid = id_at(row, 5);
          event.name = row.text(row.text(8).empty() ? 7 : 8);
          if (view == "samples" && row.text(6).starts_with("HIP_")) {
            process.complaints.insert("a call of HIP took no time, so the database lacks its name");
          } else {
            process.add_host_event(row.text(6), row.text(7), event);
          }
        });
  }

  void read_agents() {
    SqlStatement row = database_.query(
        "SELECT guid, absolute_index, product_name, name, CASE WHEN json_valid(extdata) THEN "
        "json_extract(extdata, '$.cu_count') END FROM rocpd_info_agent WHERE type = 'GPU'");
    while (row.next()) {
      for (const auto& [key, process] : processes_) {
        if (key.first != row.text(0)) continue;
        process->devices[static_cast<std::uint32_t>(row.integer(1))] = {
            .name = std::string(row.text(2)),
            .arch = std::string(row.text(3)),
            .multiprocessors = static_cast<std::uint32_t>(row.integer(4))};
      }
    }
  }

  // A view silently drops a row that refers to something missing.
  void require_all(std::string_view view, std::string_view table) {
    const std::int64_t count = rows_in(table);
    if (count == rows_read_[view]) return;
    for (const auto& [key, process] : processes_) {
      process->complaints.insert(fmt::format("the view {} has {} of the {} rows of {}", view,
                                             rows_read_[view], count, table));
    }
  }

  std::filesystem::path path_;
  run::Database database_;
  Processes& all_;
  std::map<std::pair<std::string, run::Pid>, Process*> processes_;
  std::map<std::string_view, std::int64_t> rows_read_;
};

}  // namespace

bool is_rocpd(const ImportSource& source) {
  return source.bytes.starts_with(run::kSqliteMagic) &&
         run::Database::open_for_reading(source.path, source.path)
             .query("SELECT 1 FROM sqlite_master WHERE name GLOB 'rocpd_kernel_dispatch*'")
             .next();
}

void read_rocpd(const std::filesystem::path& path, Processes& processes) {
  RocpdReader(path, processes).read();
}

}  // namespace assay::importer::rocprof
