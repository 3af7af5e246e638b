// Fills a run file. Every importer goes through this writer, so that ranges and calls mean the same
// whatever their source.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "run/call_table.hpp"
#include "run/frameworks/annotated_operators.hpp"
#include "run/records.hpp"
#include "run/sqlite.hpp"
#include "structure/contexts.hpp"

namespace assay::run {

// Analyses act on these keys of the provenance.
constexpr std::string_view kExitStatusKey = "exit_status";
constexpr std::string_view kCaptureKey = "capture";
constexpr std::string_view kChatterKey = "chatter";          // "kept" or "omitted"
constexpr std::string_view kAllocationsKey = "allocations";  // "recorded" or not
constexpr std::string_view kMigrationsKey = "migrations";    // "recorded" or not
constexpr std::string_view kBlockKey = "block";  // present if a Recorder took a part of its program
constexpr std::string_view kRecorded = "recorded";

// This names both the capture from cudaProfilerStart to cudaProfilerStop and the range that stands
// for each such interval.
constexpr std::string_view kProfilerSpan = "cudaProfilerStart";
constexpr std::string_view kOwnDomain = "assay";

// A loss of this name casts doubt on everything: even whole ranges may be missing.
constexpr std::string_view kIncomplete = "incomplete";

inline std::optional<std::uint64_t> unless_zero(std::uint64_t id) {
  return id == 0 ? std::nullopt : std::optional(id);
}

class Writer {
 public:
  explicit Writer(Database database);

  void set(std::string_view name, std::string_view value);
  void add_loss(Loss loss);

  // Stores a file in the run, and returns its id.
  std::int64_t add_file(std::string_view kind, std::string_view name, std::string_view content);
  Inserter& table(const std::string& name);
  structure::Contexts& paths() { return paths_; }
  [[nodiscard]] const Database& database() const { return database_; }
  void finish();

 private:
  friend class OperatorWriter;
  friend class ProcessWriter;

  struct CallName {
    std::int64_t id;
    CallFacts facts;
  };

  const CallName& call_name(const Api& api, std::string_view spelling);
  std::int64_t kernel_id(std::string_view symbol);
  std::int64_t operator_kind_id(std::string_view name, std::string_view inputs);
  std::int64_t shape_id(const Shape& shape);
  std::int64_t add_shape(const Shape& shape);
  std::size_t gpu_number(const DeviceRecord& device);

  Database database_;
  std::map<std::string, Inserter> tables_;
  std::map<std::string, CallName, std::less<>> call_names_;
  std::map<std::string, std::int64_t, std::less<>> kernels_;
  std::map<std::string, std::int64_t> operator_kinds_;  // by name, a zero byte and inputs
  std::map<Shape, std::int64_t> shapes_;
  std::int64_t shape_count_ = 0;
  std::int64_t call_count_ = 0;
  std::int64_t launch_count_ = 0;
  std::int64_t range_count_ = 0;
  std::int64_t operator_count_ = 0;
  std::map<std::uint64_t, std::size_t> gpus_;
  std::set<std::string> gpu_names_;
  structure::Contexts paths_;
  AnnotatedOperators annotated_operators_;
  std::map<std::pair<std::string, std::optional<Pid>>, std::vector<Loss>> losses_;
};

}  // namespace assay::run
