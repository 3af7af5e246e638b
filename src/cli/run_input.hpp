// Declares the options that the commands about runs share, and opens their input.
#pragma once

#include "cli/command_line.hpp"
#include "run/scope.hpp"

namespace assay::cli {

constexpr const char* kRunHelp = "A run file, a report of Nsight, or ncu's CSV";

struct RangeOptions {
  std::string path;
  bool any_thread = false;
  bool own_thread = false;

  [[nodiscard]] run::Scope open(const std::string& file) const;
};

void add_range(CLI::App& sub, RangeOptions& range);

// Adds --any-thread and --own-thread, and returns the first.
CLI::Option* add_threads(CLI::App& sub, bool& any_thread, bool& own_thread);

// `show` and `diff` take binaries and runs, with other options for each. This returns whether the
// files are runs, and raises if `sub` was given an option of the other kind.
bool is_about_runs(const CLI::App& sub, const std::vector<std::string>& files);

}  // namespace assay::cli
