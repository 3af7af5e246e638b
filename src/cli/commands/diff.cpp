// assay diff: shows how two builds, or two runs, differ.
#include "report/diff/diff.hpp"
#include "analysis/advise/advise.hpp"
#include "analysis/diff/conditions.hpp"
#include "analysis/trace/helper_threads.hpp"
#include "cli/binary_input.hpp"
#include "cli/run_input.hpp"
#include "report/diff/run_diff.hpp"
#include "report/diff/scaling.hpp"

namespace assay::cli {
namespace {

struct DiffArguments {
  const CLI::App* parser = nullptr;
  Input input;
  std::string new_file;
  std::uint64_t block_size = 256;
  std::vector<std::int64_t> block;
  std::vector<std::string> allowed;
  RangeOptions range;
  bool markdown = false;
  bool all = false;
  bool tree = false;
  std::optional<double> margin;
  std::string scaling;
  std::string metric;
};

int diff_binaries(const DiffArguments& options, Console& console) {
  constexpr std::size_t kLinesShown = 60;
  program::Program old(options.input.file, console.progress(), {}, options.input.code);
  program::Program now(options.new_file, console.progress(), {}, options.input.code);
  analysis::DiffOptions asked = {options.input.selection(), options.block_size,
                                 options.all ? SIZE_MAX : kLinesShown};
  if (!options.block.empty()) {
    const binary::Shape& block = asked.block.emplace(analysis::block_shape(options.block));
    if (options.parser->count("--block-size") == 0)
      asked.block_size = std::uint64_t{block[0]} * block[1] * block[2];
  }
  const analysis::DiffReport found = analysis::diff(old, now, asked);
  const analysis::Verdict verdict = found.verdict(options.allowed);
  if (console.format().json) {
    report::write_diff_json(found, verdict, console.sink());
  } else {
    console.print(options.markdown
                      ? report::diff_markdown(found)
                      : report::diff_text(found, console.format().style,
                                          options.all ? SIZE_MAX : report::kListingsShown));
  }
  return static_cast<int>(verdict);
}

int diff_runs(const DiffArguments& options, Console& console) {
  const run::Scope old = options.range.open(options.input.file);
  const run::Scope now = options.range.open(options.new_file);
  const analysis::RunDiff found =
      analysis::diff_runs(old, now, options.tree, options.margin, options.range.own_thread);
  const auto* traces = std::get_if<analysis::TraceDiff>(&found);
  if (options.markdown && traces == nullptr) base::fail("--markdown is for binaries and traces");
  if (console.format().json) {
    console.print(report::json_line(report::run_diff_json(found)));
  } else {
    console.print(options.markdown
                      ? report::trace_diff_markdown(*traces)
                      : report::run_diff_text(found, console.format().style, options.all));
  }
  std::vector<std::string> warnings = analysis::warnings_about_conditions(old.run(), now.run());
  for (const run::Scope* scope : {&old, &now}) analysis::warn_of_helper_threads(*scope, warnings);
  console.tell(report::warnings(warnings, {}));
  return static_cast<int>(analysis::verdict_of(found));
}

int diff_scaling(const DiffArguments& options, Console& console) {
  analysis::ScalingRequest request = {
      options.scaling == "weak" ? analysis::Scaling::kWeak : analysis::Scaling::kStrong,
      options.metric};
  request.margin = options.margin.value_or(request.margin);
  if (std::isnan(request.margin)) base::fail("the margin must be a percentage");
  const analysis::ScalingLoss found = analysis::scaling_loss(
      options.range.open(options.input.file), options.range.open(options.new_file), request);
  console.print(console.format().json
                    ? report::json_line(report::scaling_json(found))
                    : report::scaling_text(found, console.format().style, options.all));
  return static_cast<int>(found.verdict());
}

int run_diff(const DiffArguments& options, Console& console) {
  if (!is_about_runs(*options.parser, {options.input.file, options.new_file}))
    return diff_binaries(options, console);
  return options.scaling.empty() ? diff_runs(options, console) : diff_scaling(options, console);
}

}  // namespace

void define_diff(CommandLine& line) {
  auto [sub, options] = line.add("diff", "Show how two builds, or two runs, differ",
                                 "old/app new/app --markdown", run_diff);
  options.parser = &sub;
  sub.add_option("OLD", options.input.file, "A binary, a listing or a run")->required();
  sub.add_option("NEW", options.new_file, "The same")->required();
  add_selection(sub, options.input);
  add_code(sub, options.input.code);
  add_range(sub, options.range);
  add_list(sub, "--allow", options.allowed, "Kinds of change that still exit with 0")
      ->check(CLI::IsMember({"renamed", "rescheduled", "added", "removed"}));
  sub.add_option("--block-size", options.block_size,
                 "For the occupancy (default: 256, or the launch bound)")
      ->check(CLI::Range(1, 1024));
  add_block(sub, options.block);
  sub.add_flag("--markdown", options.markdown, "Print a comment for a pull request")
      ->excludes("--json");
  sub.add_flag("--tree", options.tree, "Of runs: compare their call trees");
  sub.add_option("--margin", options.margin,
                 "Of call trees: the percentage of the time that counts as no change (default: 5)")
      ->check(CLI::Range(0.0, 100.0));
  auto* scaling =
      sub.add_option("--scaling", options.scaling,
                     "Of runs on fewer and on more ranks: show the time lost to scaling")
          ->check(CLI::IsMember({"strong", "weak"}))
          ->excludes("--markdown", "--range");
  sub.add_option("--metric", options.metric,
                 "What should scale (default: real_ns, cpu_ns or gpu_ns)")
      ->needs(scaling);
  sub.add_flag("--all", options.all, "Show every listing and row");
}

}  // namespace assay::cli
