// assay check: runs the checks of a check file, or holds a binary to a baseline.
#include "cli/binary_input.hpp"
#include "report/check/findings.hpp"

namespace assay::cli {
namespace {

struct CheckOptions {
  analysis::CheckSource source;
  Input selected;
  std::string junit;
  std::string sarif;
  bool all = false;
};

int run_check(const CheckOptions& options, Console& console) {
  analysis::CheckSource source = options.source;
  source.selection = options.selected.selection();
  std::string& file = source.file;
  if (file.empty()) file = source.baseline.empty() ? analysis::kDefaultCheckFile : source.baseline;
  for (const std::string& output : {options.junit, options.sarif}) {
    require_distinct(output, {file, source.run});
    require_distinct(output, source.binaries);
  }
  const auto load = [&] { return checks_of(source); };
  const analysis::CheckReport results = analysis::run_checks(file, load, console.progress());
  if (!options.junit.empty()) base::write_atomically(options.junit, report::checks_junit(results));
  if (!options.sarif.empty()) base::write_atomically(options.sarif, report::checks_sarif(results));
  console.print(console.format().json
                    ? report::json_line(report::checks_json(results))
                    : report::checks_text(results, console.format().style,
                                          options.all ? SIZE_MAX : report::kProblemsShown));
  return static_cast<int>(results.verdict());
}

}  // namespace

void define_check(CommandLine& line) {
  auto [sub, options] = line.add("check", "Run the checks of a check file",
                                 "assay.toml --junit results.xml", run_check);
  auto* file = sub.add_option("FILE", options.source.file, "The check file (default: assay.toml)");
  add_default_binary(sub, options.source);
  sub.add_option("--run", options.source.run, "The run for checks that name none");
  auto* baseline = sub.add_option("--baseline", options.source.baseline,
                                  "Check --binary against this baseline, with no check file")
                       ->excludes(file);
  add_list(sub, "--tolerance", options.source.tolerances,
           "With --baseline: such as registers=2,stack_bytes=10%")
      ->needs(baseline);
  add_selection(sub, options.selected);
  for (const char* selector : {"--arch", "--kernel", "--exclude"})
    sub.get_option(selector)->needs(baseline);
  sub.add_option("--junit", options.junit, "Also write JUnit XML to this file");
  sub.add_option("--sarif", options.sarif, "Also write SARIF to this file");
  sub.add_flag("--all", options.all, "Show every problem, not the first five of each check");
}

}  // namespace assay::cli
