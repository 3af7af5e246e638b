// Compares the calls and GPU work of two traces, range by range.
#pragma once

#include "analysis/trace/range_tree.hpp"
#include "analysis/verdict/account.hpp"
#include "run/scope.hpp"

namespace assay::analysis {

struct OldAndNew {
  std::int64_t old = 0;
  std::int64_t now = 0;
};

struct TraceChange {
  std::string_view kind;  // such as call, launch or copy
  std::string name;
  OldAndNew count;
};

struct RangeDiff {
  std::string path;  // empty for the whole run
  OldAndNew instances;
  OldAndNew wall_ns;
  OldAndNew gpu_ns;                  // with the ranges within
  std::vector<TraceChange> changes;  // without the ranges within

  [[nodiscard]] bool differs() const { return !changes.empty() || instances.old != instances.now; }
};

// The launches of one kernel, or the copies or memsets of one kind, in all the ranges.
struct WorkDiff {
  std::string_view kind;
  std::string name;
  OldAndNew count;
  OldAndNew gpu_ns;
};

struct TraceDiff {
  std::vector<RangeDiff> ranges;  // the first is the whole scope
  std::vector<WorkDiff> work;     // the largest change of time first
  OldAndNew instances;            // of the range that was asked for; 0 for whole runs

  // One repeating step, on average, if both whole runs have one. Otherwise these are 0.
  OldAndNew step_ns;
  OldAndNew busy_ns;

  Account account;

  // Times differ from run to run, so only counts decide.
  [[nodiscard]] Verdict verdict() const;
};

// What a diff compares of one trace. A node is a place in the scope's RangeTree, or kNoNode.
struct TraceCounts {
  struct Work {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
    std::int64_t gpu_count = 0;  // without copies between host buffers
    run::Time gpu_ns = 0;
  };

  std::map<std::tuple<std::size_t, std::size_t, bool>, std::int64_t> calls;   // node, name, failed
  std::map<std::pair<std::size_t, std::string>, std::int64_t> implied_waits;  // node, reason
  std::map<std::pair<std::size_t, std::size_t>, Work> launches;               // node, kernel
  std::map<std::tuple<std::size_t, run::WorkKind, std::string>, Work> other_work;
};

TraceCounts count_for_diff(const run::Scope& scope, const RangeTree& tree);

TraceDiff diff_traces(const run::Scope& old, const run::Scope& now);

}  // namespace assay::analysis
