// Looks for descendants of the program that load the CUDA driver without the variables that would
// load the collector, as under `env -i`. Such a process leaves no file that could say so.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <thread>

#include "import/shared/facts.hpp"

namespace assay::record {

class EscapeWatch {
 public:
  // `root` is Assay's own child, and `variables` are those that every process must inherit.
  EscapeWatch(pid_t root, bool is_root_the_program, importer::Facts variables, bool watches_opencl);

  // Ends the watch, and returns each process that escaped as "pid (name)".
  std::vector<std::string> finish();

 private:
  void watch(const std::stop_token& token);
  void examine(pid_t process);
  [[nodiscard]] bool lacks_variables(pid_t process) const;

  pid_t root_;
  bool is_root_the_program_;
  importer::Facts variables_;
  bool watches_opencl_;
  std::map<pid_t, std::string> escaped_;
  std::jthread thread_;
};

}  // namespace assay::record
