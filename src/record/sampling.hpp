// Holds the options for call paths, samples and the runtimes that are recorded beside CUDA.
#pragma once

#include "record/child.hpp"

namespace assay::record {

struct Sampling {
  bool stacks = false;
  bool cpu = false;  // implies `stacks`
  bool pc = false;
  bool operators = false;  // `stacks` and `shapes` imply it
  bool shapes = false;
  double cpu_rate = 200;  // per second and thread
  std::string cpu_clock = "cpu";
  std::uint64_t pc_period = 0;  // in cycles; 0 stands for the mode's default
  std::string pc_mode = "exact";
  bool counters = false;
  double counter_rate = 2000;           // per second
  std::vector<std::string> cpu_events;  // each may be a list with commas
  bool mpi = false;                     // this and the next imply call paths
  bool openmp = false;
  bool opencl = false;

  void validate() const;

  // Whether anything is asked for that only a trace by Assay's own collector gives.
  [[nodiscard]] bool is_wanted() const {
    return stacks || cpu || pc || operators || shapes || counters || has_runtime() ||
           !cpu_events.empty();
  }
  [[nodiscard]] bool has_runtime() const { return mpi || openmp || opencl; }
  [[nodiscard]] bool wants_paths() const { return stacks || cpu || mpi || openmp; }

  // Returns the names of the CPU events, each once.
  [[nodiscard]] std::vector<std::string_view> event_names() const;

  // settings() goes to the collector, and facts() into the run's provenance.
  [[nodiscard]] importer::Facts settings() const;
  [[nodiscard]] importer::Facts facts() const;

 private:
  [[nodiscard]] importer::Facts periods() const;
};

}  // namespace assay::record
