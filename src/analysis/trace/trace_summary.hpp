// Summarises where a scope's time went: by call, by kernel, by copy, and into idle time.
#pragma once

#include <set>

#include "analysis/trace/idle_time.hpp"

namespace assay::analysis {

struct SummaryRow {
  std::string name;
  std::string mangled;  // of a kernel
  std::int64_t count = 0;
  run::Time total_ns = 0;
  run::Time min_ns = 0;
  run::Time max_ns = 0;
  std::int64_t bytes = 0;
  std::set<std::uint32_t> streams;
  std::int64_t untimed = 0;  // launches that are in `count`, but in none of the times
};

// Returns why a summary of this scope's ranges and times could mislead.
std::vector<std::string> summary_doubts(const run::Scope& scope);

// These summaries are sorted by total time, the largest first.
std::vector<SummaryRow> summarise_calls(const run::Scope& scope);
std::vector<SummaryRow> summarise_kernels(const run::Scope& scope);

// Summarises copies, with memsets, graphs that were traced whole and, for a whole run, migrations.
std::vector<SummaryRow> summarise_copies(const run::Scope& scope);

struct IdleGap {
  std::int64_t gpu = 0;
  Interval time;
  std::string next_work;
  std::string next_range;
};

struct IdleSummary {
  struct Gpu {
    run::Time span_ns = 0;
    run::Time idle_ns = 0;
  };

  std::map<std::int64_t, Gpu> gpus;
  std::vector<IdleGap> longest_gaps;
};

IdleSummary summarise_idle_time(const run::Scope& scope, IdleOver over = IdleOver::kWork);

// Visits each call of the scope in order, with the work that it started.
void for_each_event(
    const run::Scope& scope,
    const std::function<void(const run::Call&, const std::vector<run::Work>&)>& visit);

// Returns the work that these calls started, ordered by call and then by start.
std::vector<run::Work> work_of_calls(const run::Run& run, run::CallSpan calls);

}  // namespace assay::analysis
