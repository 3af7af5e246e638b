// assay-merge-mpi: `assay merge`, with MPI processes in place of threads.
#include <mpi.h>

#include <CLI/CLI.hpp>

#include "analysis/ranks/merge.hpp"
#include "base/leftovers.hpp"
#include "base/page_faults.hpp"
#include "import/open.hpp"
#include "report/run/trace.hpp"

namespace assay::cli {
namespace {

constexpr int kErrorStatus = 2;

// MPI ends the job on any error of its own.
class MpiTeam : public base::Team {
 public:
  MpiTeam() : Team(ask(MPI_Comm_rank), ask(MPI_Comm_size)) {}

  // MPI counts bytes in an int, so a message goes in parts. A part that is not full ends it.
  void send(std::size_t to, std::string message) override {
    for (std::size_t at = 0; at <= message.size(); at += kPart) {
      MPI_Send(&message[at], static_cast<int>(std::min(kPart, message.size() - at)), MPI_BYTE,
               static_cast<int>(to), 0, MPI_COMM_WORLD);
    }
  }

  std::string receive(std::size_t from) override {
    std::string message;
    for (int size = kPart; size == kPart;) {
      MPI_Status status;
      MPI_Probe(static_cast<int>(from), 0, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_BYTE, &size);
      message.resize(message.size() + size);
      MPI_Recv(&message[message.size() - size], size, MPI_BYTE, static_cast<int>(from), 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return message;
  }

 private:
  static constexpr std::size_t kPart = 1 << 30;

  static std::size_t ask(int (*question)(MPI_Comm, int*)) {
    int answer = 0;
    question(MPI_COMM_WORLD, &answer);
    return answer;
  }
};

int merge(int argc, char** argv) {
  MpiTeam team;
  std::string folder;
  std::string output = "merged.assay";
  CLI::App app("Merge the runs of many ranks, as `assay merge` does, on several machines.",
               "assay-merge-mpi");
  app.add_option("FOLDER", folder, "The folder that `assay trace -o` filled")->required();
  app.add_option("-o,--output", output, "The run file to write (default: merged.assay)");
  app.footer("Example:\n  mpiexec -n 16 assay-merge-mpi runs -o merged.assay");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (team.member() == 0) app.exit(error);
    return error.get_exit_code() == 0 ? 0 : kErrorStatus;
  }
  analysis::merge_ranks(team, folder, output);
  if (team.member() == 0) {
    const std::string text =
        report::recording_text({importer::open_run_file(output, output)}, false);
    fmt::print(stderr, "{}", report::printable(text, true));
  }
  return 0;
}

}  // namespace
}  // namespace assay::cli

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    assay::base::remove_leftovers_on_signals();
    assay::base::keep_freed_memory();
    const int status = assay::cli::merge(argc, argv);
    MPI_Finalize();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assay-merge-mpi: %s\n", error.what());
  }
  return MPI_Abort(MPI_COMM_WORLD, assay::cli::kErrorStatus);
}
