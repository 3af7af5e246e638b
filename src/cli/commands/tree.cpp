// assay tree: shows where the time of a run goes.
#include "analysis/trace/helper_threads.hpp"
#include "cli/run_input.hpp"
#include "cli/tree_output.hpp"
#include "report/run/stored_sources.hpp"
#include "report/tree/tree_request.hpp"

namespace assay::cli {
namespace {

struct TreeOptions {
  std::string file;
  RangeOptions range;
  report::TreeRequest request;
};

int run_tree(const TreeOptions& options, Console& console) {
  const run::Scope scope = options.range.open(options.file);
  const report::TreeRequest& request = options.request;
  const analysis::CallTree tree =
      tree_for(request, scope, shape_for(request, console.format().json));
  std::vector<std::string> doubts = doubts_about_all(tree, scope);
  analysis::warn_of_helper_threads(scope, doubts);
  report::SourceText source = report::stored_sources(scope.run());
  print_tree(analysis::view_of(tree, view_for(request)),
             layout_for(request, tree, console.format().json), std::move(doubts),
             request.source ? &source : nullptr, console);
  if (tree.is_folded && !console.format().json) {
    console.print(console.format().style.paint(
        report::Tone::kFaint, "the frames of frameworks are folded; --no-fold shows them\n"));
  }
  return 0;
}

}  // namespace

void define_tree(CommandLine& line) {
  auto [sub, options] =
      line.add("tree", "Show where time goes, from main to the GPU's instructions",
               "run.assay --hot-path --metric gpu_ns", run_tree);
  report::TreeRequest& request = options.request;
  sub.add_option("RUN", options.file, "A run file or a report of Nsight")->required();
  auto* up = sub.add_flag("--bottom-up", request.bottom_up, "Each function, and then its callers");
  auto* flat = sub.add_flag("--flat", request.flat, "Each function once")->excludes(up);
  auto* hot =
      sub.add_flag("--hot-path", request.hot_path, "Only the costliest path")->excludes(up, flat);
  auto* source =
      sub.add_flag("--source", request.source, "The costly source lines")->excludes(up, flat, hot);
  sub.add_option("-m,--metric", request.metric,
                 "What to sort by, such as cpu_ns, gpu_ns, idle_ns or blamed_samples");
  add_repeated(sub, "-c,--column", request.columns, "A metric, a formula or NAME=FORMULA");
  sub.add_option("--detail", request.detail, "The finest frames to show")
      ->check(CLI::IsMember(report::kDetails))
      ->excludes(source);
  add_repeated(sub, "--hide", request.hidden, "Leave out frames that fit this glob");
  add_repeated(sub, "--collapse", request.collapsed, "Leave out all below such frames");
  sub.add_option("--focus", request.focus, "Only these frames, such as main/solve, and all below");
  auto* fold = sub.add_flag_callback(
      "--fold", [&request] { request.folds = true; },
      "Show operators in place of frameworks' frames, as text does by default");
  sub.add_flag_callback(
         "--no-fold", [&request] { request.folds = false; },
         "Show the frames as they were recorded, as JSON does by default")
      ->excludes(fold);
  add_range(sub, options.range);
  sub.add_option("--rank", request.rank, "Of a merged run: only this rank");
  sub.add_option("--min", request.least_percent,
                 "Leave out rows under this percentage (default: 1, or 0 with --json)")
      ->check(CLI::Range(0.0, 100.0));
  sub.add_option("--depth", request.depth, "Show only this many levels")
      ->check(CLI::PositiveNumber);
}

}  // namespace assay::cli
