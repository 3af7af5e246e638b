// Reads the collector's notes about a process, which hold all but its calls and its GPU work.
#pragma once

#include <map>
#include <set>

#include "import/chunks/chunk_file.hpp"
#include "import/chunks/faults.hpp"
#include "import/chunks/runtimes/runtime_notes.hpp"
#include "run/process_writer.hpp"

namespace assay::importer {

struct Notes {
  struct Mark {
    std::string_view name;
    std::string_view domain;
    run::Tid tid;
    run::Time time;
  };

  struct Payload {
    run::PayloadOwner owner;
    std::string_view values;  // as in a kPayload note
  };

  struct SampledCounter {
    std::string_view name;
    chunk::CounterState state;
  };

  run::Process process;
  Versions versions;
  run::Time first_time = 0;
  run::Time last_time = 0;
  bool is_complete = true;
  bool was_captured = false;
  bool has_migrations = true;
  bool samples_cpu = false;
  bool lacks_perf_events = false;
  std::int64_t gpu_kilohertz = 0;
  std::optional<std::int64_t> continuous_period;  // in cycles, if GPU samples are continuous

  std::vector<std::string_view> names;
  std::vector<std::string> libraries;
  run::RangeList ranges;
  std::vector<Mark> marks;
  std::map<run::Tid, std::string_view> threads;
  std::map<std::uint32_t, run::DeviceRecord> devices;
  std::map<std::uint32_t, std::string_view> streams;
  std::vector<run::GraphNodeRecord> graph_nodes;
  std::vector<Payload> payloads;
  std::vector<std::pair<run::PayloadOwner, std::int64_t>> sizes;  // of OpenMP's transfers
  std::map<chunk::Circumstance, run::Time> circumstances;  // with the time that each was first seen
  std::set<std::string_view> launching_kernels;
  std::vector<std::uint32_t> doubtful_names;         // the correlations of their launches
  std::map<std::uint32_t, std::int64_t> partitions;  // the multiprocessors of each green context
  std::vector<chunk::ClockReading> clocks;
  std::vector<run::Loss> losses;
  std::vector<std::string_view> sample_names;
  std::map<std::uint32_t, std::vector<SampledCounter>> sampled_counters;  // by device
  std::optional<std::vector<std::pair<run::Time, run::Time>>> captures;   // unset if not limited
  RuntimeNotes runtimes;
  std::set<chunk::Clock> events_without_perf;

  [[nodiscard]] bool was_capturing_at(run::Time time) const;

  // Drops the ranges and marks that lie outside the captured intervals, if those are limited.
  void keep_captured();

  // Returns the name of a call or a kernel, whoever numbered it.
  [[nodiscard]] std::string_view name_of(std::uint32_t id) const;
};

// Reads a file's notes, counting times from `origin`. With a `capture`, it leaves out the ranges
// and marks that lie outside the captured intervals.
Notes read_notes(const ChunkFile& file, std::int64_t origin,
                 const std::optional<std::string>& capture);

void write_payloads(const Notes& notes, run::ProcessWriter& out);

// Returns `time` relative to `origin`, clamped so that a damaged time cannot wrap around.
constexpr run::Time since(std::int64_t origin, std::int64_t time) {
  return std::clamp<std::int64_t>(time, 0, std::int64_t{1} << 62) - origin;
}

}  // namespace assay::importer
