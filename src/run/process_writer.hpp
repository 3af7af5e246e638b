// Writes the records of one process to a run, and ties its GPU work to its calls and ranges.
#pragma once

#include <map>

#include "run/call_table.hpp"
#include "run/frameworks/collectives.hpp"
#include "run/parallel/teams.hpp"
#include "run/writer.hpp"

namespace assay::run {

// A payload belongs to the mark that a thread made at this time, or to the range that it began.
struct PayloadOwner {
  Tid tid = 0;
  Time time = 0;
  bool is_mark = false;
};

// Use one writer for each process. Add the calls first, in order of their start, and then the
// records that refer to them.
class ProcessWriter {
 public:
  ProcessWriter(Writer& writer, Process process, RangeList ranges,
                const std::vector<GraphNodeRecord>& graph_nodes, const Teams* teams = nullptr);
  ProcessWriter(const ProcessWriter&) = delete;
  ProcessWriter& operator=(const ProcessWriter&) = delete;
  ~ProcessWriter() = default;

  void add_thread(Tid tid, std::string_view name);
  void add_device(const DeviceRecord& device);
  void add_stream(std::uint32_t stream, std::string_view kind);
  void add_mark(std::string_view name, std::string_view domain, Tid tid, Time time);
  void add_payload(const PayloadOwner& owner, std::string_view name, const Value& value);

  // Returns false, and skips the call, if it is only how the runtime carried out the previous call.
  bool add_call(const CallRecord& call);

  // The loss affects the ranges around this call, or the whole process if the call is not known.
  void add_loss(std::string_view name, std::uint32_t correlation, std::string detail);

  // Adds a sentence to the loss for work without times.
  void explain_invalid_times(std::string_view cause) {
    other_cause_of_invalid_times_ = ". " + std::string(cause);
  }

  // `symbol` is mangled, or else a plain name. `partition` is the number of multiprocessors of the
  // green context that the launch ran in.
  void add_launch(const WorkRecord& work, std::string_view symbol, const Shape& shape,
                  std::optional<std::int64_t> partition = {});
  void add_profiled_launch(const WorkRecord& work, Tid tid, std::string_view symbol,
                           const Shape& shape);
  void add_copy(const WorkRecord& work, std::string_view kind, std::uint64_t bytes,
                std::string_view source_memory, std::string_view target_memory);
  void add_memset(const WorkRecord& work, std::uint64_t bytes, std::uint32_t value,
                  std::string_view memory);
  void add_migration(const WorkRecord& work, std::string_view kind, std::uint64_t bytes,
                     std::string_view cause);
  void add_graph_run(const WorkRecord& work);
  void add_allocation(const AllocationRecord& allocation);
  void add_wait(std::uint32_t correlation, std::optional<std::uint32_t> stream,
                std::optional<std::uint32_t> event);
  void add_cpu_sample(const CpuSample& sample);
  void add_cpu_event(std::string_view name, const Moment& moment, std::int64_t value, PathId path);
  void add_gpu_sample(std::uint32_t correlation, std::int64_t function_id, std::uint64_t offset,
                      std::int64_t reason_id, std::int64_t count);

  std::optional<std::int64_t> id_of_call(std::uint32_t correlation) {
    return call_id(calls_.find(correlation));
  }

  CollectiveWriter& collectives() { return collectives_; }

  void finish();

 private:
  // Returns false if the work has no valid times, and so became a loss.
  bool accept_work(const WorkRecord& work, const CallTable::Entry* call);
  template <class... Args>
  void add_work(Inserter& table, const WorkRecord& work, const Args&... rest);

  // Returns `own`, or else the parallel region for which this thread was working.
  [[nodiscard]] RangeNumber or_region(RangeNumber own, const Moment& moment) const;
  [[nodiscard]] RangeNumber range_at(const Moment& moment) const {
    return or_region(index_.innermost(moment), moment);
  }

  void write_ranges();
  void write_graph_node(const GraphNodeRecord& node, std::optional<std::int64_t> call);
  bool claim_graph_nodes(const CallRecord& call, std::int64_t id);
  void lose_at_call(std::string name, const CallTable::Entry* call, std::string detail);
  void note_collective(const WorkRecord& work, std::int64_t kernel, std::string_view symbol);
  void note_work_without_call(const WorkRecord& work);
  [[nodiscard]] std::optional<std::int64_t> range_id(RangeNumber range) const;
  [[nodiscard]] std::optional<std::int64_t> call_id(const CallTable::Entry* call) const;
  [[nodiscard]] std::optional<std::int64_t> range_id(const CallTable::Entry* call) const;
  std::int64_t shape_id_in(std::int64_t partition, const Shape& shape);

  Writer& writer_;
  Process process_;
  RangeList ranges_;
  RangeIndex index_;
  const Teams* teams_;
  std::int64_t first_range_id_;
  std::int64_t first_call_id_;
  CallTable calls_;
  CollectiveWriter collectives_;
  std::vector<std::optional<bool>> is_communication_;  // by kernel
  std::map<Tid, CallRecord> last_calls_;
  std::multimap<std::pair<Tid, Time>, GraphNodeRecord> unclaimed_nodes_;
  std::map<std::pair<std::int64_t, Shape>, std::int64_t> partition_shapes_;
  std::string other_cause_of_invalid_times_;
  bool knows_graph_nodes_;
  int open_captures_ = 0;
};

}  // namespace assay::run
