// Describes what a user asks to have recorded. options.cpp names these fields for the front ends.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "record/rank.hpp"
#include "record/sampling.hpp"
#include "run/metrics/expression.hpp"
#include "run/sqlite.hpp"

namespace assay::record {

struct ProfileOptions {
  std::set<std::string> metrics;                              // NVIDIA's names
  std::set<std::string> optional_metrics;                     // left out where the GPU lacks them
  std::map<std::string, std::set<std::string>> alternatives;  // by the name that was asked for
  std::string ncu_set;
  std::vector<std::string> kernels;
  std::vector<std::string> included_ranges;
  std::vector<std::string> excluded_ranges;
  std::uint64_t skip = 0;
  std::optional<std::uint64_t> count;
  std::size_t repeats = 1;
  bool counts_helpers = false;  // a helper thread's launches are within the ranges that it helps
  bool is_for_triage = false;

  // Chooses the named metrics and groups, and a set. With neither, it chooses what triage needs.
  void choose(const std::vector<std::string>& names, const std::string& set);

  // Chooses the metrics that some expressions need.
  void choose_needed(const run::MetricNeeds& needs);

  // Whether the profile needs the kernels' code, with counts and samples by instruction.
  [[nodiscard]] bool wants_lines() const;
};

// Whether this metric is counted or sampled for each instruction, and not read from a counter.
bool is_by_instruction(std::string_view metric);

struct TraceRequest {
  // These are called from another thread while the program runs. Both or neither must be set.
  struct Listener {
    std::function<void(std::string_view)> show_status;
    std::function<void(std::string_view)> tell;
  };

  Launch launch;
  std::string tool = "assay";  // the name of a Backend
  std::vector<std::string> tool_options;
  std::string capture;  // a range's "name" or "name@domain", or run::kProfilerSpan
  bool keeps_chatter = false;
  bool omits_sources = false;
  bool watches_migrations = true;
  bool uses_cache = false;
  std::vector<std::string> inputs;  // paths or globs, for the cache
  std::filesystem::path kept_chunks;
  std::optional<ProfileOptions> profile;  // to read counters in place of tracing
  Sampling sampling;
  std::optional<Rank> rank;
  bool is_distinct = false;
  bool flushes_caches = false;
  Listener listener;
  run::Finisher finisher;  // adds the summaries of a trace, which a higher layer works out

  // Raises on options that do not go together.
  void validate() const;

  // Returns a text that differs between requests that would record different things of one program.
  [[nodiscard]] std::string options_text() const;
};

}  // namespace assay::record
