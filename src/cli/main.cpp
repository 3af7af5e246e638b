// The program `assay`.
#include <csignal>

#include "base/leftovers.hpp"
#include "base/progress.hpp"
#include "cli/command_line.hpp"

int main(int argc, char** argv) {
  try {
    assay::base::remove_leftovers_on_signals();
    const int status = assay::cli::CommandLine().run({argv, static_cast<std::size_t>(argc)});
    if (assay::base::was_interrupted) std::raise(SIGINT);
    return status;
  } catch (...) {
    return assay::cli::kErrorStatus;
  }
}
