// assay structure: shows the inlined calls and loops of functions.
#include "analysis/tree/code_tree.hpp"
#include "cli/binary_input.hpp"
#include "cli/tree_output.hpp"
#include "report/tree/tree_request.hpp"

namespace assay::cli {
namespace {

struct StructureOptions {
  Input input;
  std::string detail = "loops";
};

int run_structure(const StructureOptions& options, Console& console) {
  const analysis::CallTree tree =
      analysis::tree_of_code(options.input.file, options.input.selection(), console.progress());
  print_tree(analysis::view_of(tree, {.detail = report::detail_named(options.detail)}),
             {.metric = analysis::kInstructionCount, .is_in_source_order = true}, {}, nullptr,
             console);
  return 0;
}

}  // namespace

void define_structure(CommandLine& line) {
  auto [sub, options] =
      line.add("structure", "Show the inlined calls and loops of CPU and GPU functions",
               "build/app --function solve", run_structure);
  sub.add_option("FILE", options.input.file, "An executable, a library or any GPU code")
      ->required();
  add_selection(sub, options.input);
  add_repeated(sub, "-f,--function", options.input.kernels, "The same as --kernel");
  sub.add_option("--detail", options.detail, "The finest frames to show (default: loops)")
      ->check(CLI::IsMember({"functions", "loops", "lines"}));
}

}  // namespace assay::cli
