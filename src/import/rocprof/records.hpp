// Holds what rocprofv3 recorded of one process, whichever of its formats that came in.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "run/records.hpp"

namespace assay::importer::rocprof {

// A call or a label of ROCTx. Times are by rocprofv3's clock, which starts with the machine.
struct HostEvent {
  std::string_view name;
  run::Tid tid = 0;
  run::Time start = 0;
  run::Time end = 0;
  std::uint32_t correlation = 0;
  bool is_of_process = false;  // a range that is not bound to its thread
};

struct Work {
  std::string_view name;  // a kernel's symbol, or a copy's direction
  run::Time start = 0;
  run::Time end = 0;
  std::uint32_t correlation = 0;
  std::uint32_t device = 0;
  std::uint32_t queue = 0;
  std::uint32_t stream = 0;   // 0 for the null stream, and where it is not known
  std::int64_t dispatch = 0;  // counts a process's kernels from 1; 0 where it is not known
  run::Shape shape;
  std::optional<std::int64_t> bytes;
};

class Process {
 public:
  Process() = default;
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() = default;

  // Returns a copy of the text that lives as long as this process.
  std::string_view keep(std::string_view text);

  // Files the event under its domain, such as HIP_RUNTIME_API. For a label, `operation` is the call
  // of ROCTx that made it, if that is known.
  void add_host_event(std::string_view domain, std::string_view operation, HostEvent event);

  // `direction` is such as MEMORY_COPY_HOST_TO_DEVICE.
  void add_copy(Work copy, std::string_view direction, std::uint32_t source_agent,
                std::uint32_t target_agent);

  std::filesystem::path source;  // its first file
  std::optional<run::Pid> pid;
  std::string command;
  std::map<std::uint32_t, run::DeviceRecord> devices;
  std::vector<HostEvent> calls;        // of HIP
  std::vector<HostEvent> other_calls;  // of HSA, through which HIP starts its work
  std::vector<HostEvent> labels;
  std::vector<Work> kernels;
  std::vector<Work> copies;
  bool has_runtime_calls = false;
  std::set<std::string> left_out;    // kinds of record that no question depends on
  std::set<std::string> complaints;  // reasons why anything may be missing

 private:
  std::set<std::string, std::less<>> texts_;
};

using Processes = std::deque<Process>;

// These two raise if the number is missing or out of range.
run::Time checked_time(std::optional<std::int64_t> number, std::string_view what);
std::uint32_t checked_id(std::optional<std::int64_t> number, std::string_view what);

// Returns a kernel's name without its signature and the suffix of its descriptor.
std::string_view plain_symbol(std::string_view name);

// rocprofv3 gives a grid in threads, of which the last block may have fewer.
run::Dimensions blocks_of(const run::Dimensions& threads, const run::Dimensions& block);

}  // namespace assay::importer::rocprof
