// assay triage: says where a step's time goes, and what holds each kernel back.
#include "cli/binary_input.hpp"
#include "cli/run_input.hpp"
#include "report/run/profile.hpp"

namespace assay::cli {
namespace {

struct TriageArguments {
  Input input;
  RangeOptions range;
  std::string binary;
  bool instructions = false;
  bool all = false;
};

int run_triage(const TriageArguments& options, Console& console) {
  constexpr std::size_t kLaunchesShown = 10;
  const analysis::TraceSubject subject = {options.range.open(options.input.file),
                                          options.input.selection().names};
  console.print(report::render_triage(
      analysis::triage(subject, {options.binary, options.instructions}), subject.scope(),
      console.format(), options.all ? SIZE_MAX : kLaunchesShown));
  return 0;
}

}  // namespace

void define_triage(CommandLine& line) {
  auto [sub, options] = line.add(
      "triage", "Say where a step's time goes, what holds each kernel back, and what to try",
      "run.assay --range step", run_triage);
  sub.add_option("RUN", options.input.file, kRunHelp)->required();
  add_range(sub, options.range);
  add_repeated(sub, "-k,--kernel", options.input.kernels, "Only this kernel");
  sub.add_option("--binary", options.binary, "The program, to find spills from a trace");
  sub.add_flag("--instructions", options.instructions, "Disassemble the hot instructions");
  sub.add_flag("--all", options.all, "Show every finding, operator and launch, not the first few");
}

}  // namespace assay::cli
