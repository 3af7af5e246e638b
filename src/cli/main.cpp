// The command line: options, help and exit statuses.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "import/open.hpp"
#include "report/trace.hpp"

namespace assay::cli {
namespace {

constexpr int kErrorStatus = 2;

class CommandLine {
 public:
  CommandLine()
      : app_("Assay tells you what your CUDA code really does, and lets you assert it.", "assay") {
    app_.set_version_flag("--version", "assay " ASSAY_VERSION);
    app_.require_subcommand(0, 1);
    add_kernels();
    add_show();
    add_sass();
    add_graph();
    add_match();
    add_check();
    add_baseline();
    add_diff();
    add_lint();
    add_trace();
    add_profile();
    add_run_readers();
    add_counter_readers();
    add_compare();
    add_images();
    add_environment();
    add_upkeep();
    app_.footer(
        "Example:\n  assay match build/app 'load(global, bits=128)' --kernel saxpy\n\n"
        "Exit status: 0 passed, 1 failed or no match, 2 error or cannot tell.");
  }

  int run(std::span<char*> words) {
    const std::span<char*> program = take_program(words);
    try {
      require_known_command(words);
      app_.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const std::exception& error) {
      const bool json = std::ranges::count(words, std::string_view("--json")) > 0;
      Console(json, "never").fail(fmt::format("{}\nRun with --help for usage.", error.what()));
      return kErrorStatus;
    }
    if (app_.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app_.help());
      return kErrorStatus;
    }
    std::ranges::copy(program, std::back_inserter(trace_.request.launch.command));
    Console console(json_, colour_);
    try {
      const int status = actions_.at(app_.get_subcommands().front()->get_name())(console);
      console.finish();
      return status;
    } catch (const std::bad_alloc&) {
      console.fail("out of memory; select fewer architectures or kernels");
    } catch (const std::exception& error) {
      console.fail(error.what());
    }
    return kErrorStatus;
  }

 private:
  // The traced program's words are not CLI11's to read: it would split "[a,b]".
  static std::span<char*> take_program(std::span<char*>& words) {
    if (words.size() < 2 || !base::has_item("trace profile compare", words[1])) return {};
    const auto dashes = std::ranges::find(words, std::string_view("--"));
    if (dashes == words.end()) return {};
    const std::span<char*> program(dashes + 1, words.end());
    words = {words.begin(), dashes};
    return program;
  }

  // `show` and `diff` take binaries and runs, with other options for each.
  bool is_about_runs(const std::string& name, const std::vector<std::string>& files) const {
    const bool is_run = std::ranges::any_of(files, importer::looks_like_run);
    const std::string_view foreign = is_run ? "--arch --kernel --block-size --register-use --allow"
                                            : "--range --any-thread --section --all";
    for (const std::string_view option : base::split(foreign)) {
      const CLI::Option* known =
          app_.get_subcommand(name)->get_option_no_throw(std::string(option));
      if (known != nullptr && !known->empty())
        base::fail("{}: {} is only for {}", files.front(), option, is_run ? "binaries" : "runs");
    }
    return is_run;
  }

  static void add_range(CLI::App& sub, RangeOptions& range) {
    auto* path =
        sub.add_option("--range", range.path, "Of a run: only this NVTX range, such as step/solve");
    sub.add_flag("--any-thread", range.any_thread, "Count the calls of every thread in the range")
        ->needs(path);
  }

  static CLI::Option* add_repeated(CLI::App& sub, const std::string& name,
                                   std::vector<std::string>& values, const std::string& purpose) {
    return sub
        .add_option_function<std::string>(
            name, [&values](const std::string& value) { values.push_back(value); },
            purpose + ". Repeatable")
        ->trigger_on_parse();
  }

  void require_known_command(std::span<char*> words) const {
    if (words.size() < 2 || *words[1] == '-' || actions_.contains(words[1])) return;
    std::vector<std::string> names;
    for (const auto& [name, action] : actions_) names.push_back(name);
    base::fail("unknown command '{}'{}", words[1], base::suggest(words[1], names));
  }

  CLI::App& command(const std::string& name, const std::string& purpose, std::string_view example,
                    std::function<int(Console&)> action) {
    actions_[name] = std::move(action);
    CLI::App& sub = *app_.add_subcommand(name, purpose);
    sub.footer(fmt::format("Example:\n  assay {} {}", name, example));
    sub.add_flag("--json", json_, "Print one JSON object");
    sub.add_option("--color", colour_, "Use colour (default: on a terminal)")
        ->check(CLI::IsMember({"auto", "always", "never"}));
    return sub;
  }

  static void add_input(CLI::App& sub, Input& input) {
    sub.add_option("FILE", input.file,
                   "An executable, library, object, fatbin, cubin or SASS listing")
        ->required();
    add_selection(sub, input);
  }

  static void add_selection(CLI::App& sub, Input& input) {
    sub.add_option("-a,--arch", input.archs,
                   "Only this architecture; sm_90 includes sm_90a. Repeatable")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_repeated(sub, "-k,--kernel", input.kernels, "A plain or mangled name, a glob or a /regex/");
  }

  void add_launch(CLI::App& sub) {
    auto* block = sub.add_option("--block-size", kernels_.block_size,
                                 "Add the occupancy at this many threads a block")
                      ->check(CLI::Range(1, 1024));
    sub.add_option("--dynamic-shared-bytes", kernels_.dynamic_shared_bytes,
                   "Dynamic shared memory, for the occupancy")
        ->needs(block);
  }

  void add_kernels() {
    CLI::App& sub = command("kernels", "List kernels and their resources",
                            "build/app --arch sm_90 --block-size 256",
                            [this](Console& console) { return run_kernels(kernels_, console); });
    add_input(sub, kernels_.input);
    add_launch(sub);
    sub.add_flag("--full-names", kernels_.full_names, "Show whole signatures");
  }

  void add_show() {
    CLI::App& sub = command("show", "Show a kernel's attributes and parameters, or summarise a run",
                            "run.assay --range step/solve", [this](Console& console) {
                              const std::string& file = kernels_.input.file;
                              return is_about_runs("show", {file})
                                         ? run_show_run(file, show_run_, console)
                                         : run_show(kernels_, console);
                            });
    sub.add_option("FILE", kernels_.input.file, "A binary, a listing or a run")->required();
    add_selection(sub, kernels_.input);
    add_launch(sub);
    sub.add_flag("--register-use", kernels_.register_use, "Add the use of each register class");
    add_range(sub, show_run_.range);
    sub.add_option("--section", show_run_.sections,
                   "Of a run: only these (default: all but events)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(report::trace_sections()));
    sub.add_flag("--all", show_run_.all, "Of a run: show every row, not the first 25");
  }

  void add_sass() {
    CLI::App& sub = command("sass", "Print machine code", "build/app --kernel 'saxpy*' --source",
                            [this](Console& console) { return run_sass(sass_, console); });
    add_input(sub, sass_.input);
    sub.add_flag("--source", sass_.source, "Interleave source lines (needs -lineinfo)");
    sub.add_flag("--control", sass_.control, "Show control codes");
    sub.add_flag("--live", sass_.live, "Show live registers");
  }

  void add_graph() {
    CLI::App& sub = command("graph", "Print a control-flow graph",
                            "build/app --kernel saxpy --format dot | dot -Tsvg",
                            [this](Console& console) { return run_graph(graph_, console); });
    add_input(sub, graph_.input);
    sub.add_option("--format", graph_.format, "Default: mermaid")
        ->check(CLI::IsMember({"mermaid", "dot"}));
    sub.add_flag("--brief", graph_.brief, "Show only the last instruction of each block");
  }

  void add_match() {
    CLI::App& sub = command("match", "Find a pattern in machine code",
                            "build/app 'load(global, bits=128) -> fma(f32)' --kernel saxpy",
                            [this](Console& console) { return run_match(match_, console); });
    add_input(sub, match_.input);
    sub.add_option("PATTERN", match_.pattern, "Opcodes and intents, joined by ; ... -> or |")
        ->required();
    sub.add_option("--limit", match_.limit,
                   "List this many matches (default: 100, or a million with --json)")
        ->check(CLI::NonNegativeNumber);
  }

  void add_check() {
    CLI::App& sub =
        command("check", "Run the checks of a check file", "assay.toml --junit results.xml",
                [this](Console& console) { return run_check(check_, console); });
    auto* file =
        sub.add_option("FILE", check_.source.input.file, "The check file (default: assay.toml)");
    add_default_binary(sub, check_.source);
    sub.add_option("--run", check_.source.run, "The run for checks that name none");
    auto* baseline = sub.add_option("--baseline", check_.source.baseline,
                                    "Check --binary against this baseline, with no check file")
                         ->excludes(file);
    sub.add_option("--tolerance", check_.tolerances,
                   "With --baseline: such as registers=2,stack_bytes=10%")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(baseline);
    sub.add_option("--junit", check_.junit, "Also write JUnit XML to this file");
    sub.add_option("--sarif", check_.sarif, "Also write SARIF to this file");
    sub.add_flag("--all", check_.all, "Show every problem, not the first five of each check");
  }

  static void add_default_binary(CLI::App& sub, CheckSource& source) {
    auto* binary =
        add_repeated(sub, "--binary", source.binaries, "The binary for checks that name none");
    auto* target = sub.add_option("--target", source.target,
                                  "The same, as a CMake target, with its architectures")
                       ->excludes(binary);
    sub.add_option("--build-dir", source.build_folder, "The target's build folder (default: .)")
        ->needs(target);
    sub.add_option("--config", source.configuration, "The target's configuration")->needs(target);
  }

  void add_baseline() {
    CLI::App& sub = command(
        "baseline", "Write or update baselines: those a check file names, or one for a binary",
        "build/app -o app.baseline",
        [this](Console& console) { return run_baseline(check_.source, console); });
    sub.add_option("FILE", check_.source.input.file,
                   "A .toml check file (default: assay.toml), or a binary");
    add_default_binary(sub, check_.source);
    add_selection(sub, check_.source.input);
    sub.add_option("-o,--output", check_.source.baseline,
                   "For a binary: the baseline (default: assay.baseline)");
  }

  void add_diff() {
    CLI::App& sub = command("diff", "Show how two builds, or two runs, differ",
                            "old/app new/app --markdown", [this](Console& console) {
                              return is_about_runs("diff", {diff_.input.file, diff_.new_file})
                                         ? run_diff_runs(diff_, console)
                                         : run_diff(diff_, console);
                            });
    sub.add_option("OLD", diff_.input.file, "A binary, a listing or a run")->required();
    sub.add_option("NEW", diff_.new_file, "The same")->required();
    add_selection(sub, diff_.input);
    add_range(sub, diff_.range);
    sub.add_option("--allow", diff_.allowed, "Kinds of change that still exit with 0")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({"renamed", "rescheduled", "added", "removed"}));
    sub.add_option("--block-size", diff_.block_size,
                   "For the occupancy (default: 256, or the launch bound)")
        ->check(CLI::Range(1, 1024));
    sub.add_flag("--markdown", diff_.markdown, "Print a comment for a pull request")
        ->excludes("--json");
    sub.add_flag("--full", diff_.full, "Show every listing and row");
  }

  void add_lint() {
    CLI::App& sub = command("lint", "Point at spills, accidental fp64 and other usual costs",
                            "build/app --arch sm_90",
                            [this](Console& console) { return run_lint(lint_, console); });
    add_input(sub, lint_.input);
    sub.add_option("--disable", lint_.disabled, "Leave out these rules")
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_option("--sarif", lint_.sarif, "Also write SARIF to this file");
    sub.add_flag("--all", lint_.all, "Show every finding, not the first 20");
  }

  void add_trace() {
    CLI::App& sub = command("trace", "Record a program's CUDA calls, GPU work and NVTX ranges",
                            "-o run.assay -- ./app --size 1024",
                            [this](Console& console) { return run_trace(trace_, console); });
    sub.add_option(
        "--capture", trace_.request.capture,
        "Record only within this range (NAME or NAME@DOMAIN), or from cudaProfilerStart");
    sub.add_flag("--all-calls", trace_.request.keeps_chatter, "Keep cudaGetDevice and the like");
    add_recording(sub, "nsys");
  }

  void add_profile() {
    CLI::App& sub = command("profile", "Record the hardware counters of a program's kernels",
                            "--kernel 'gemm*' -o run.assay -- ./app", [this](Console& console) {
                              return run_profile(trace_, profile_, console);
                            });
    record::ProfileOptions& selection = profile_.selection;
    sub.add_option("--metrics", profile_.metrics,
                   "NVIDIA's names, or names and groups of `assay metrics`")
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_option("--set", profile_.set,
                   "triage (the default), a group, or with ncu one of its sets");
    add_repeated(sub, "-k,--kernel", selection.kernels, "Only this kernel: a name or a glob");
    add_repeated(sub, "--include", selection.included_ranges, "Only within this NVTX range");
    add_repeated(sub, "--exclude", selection.excluded_ranges, "Not within this NVTX range");
    sub.add_option("--skip", selection.skip, "Pass over this many of the chosen launches")
        ->check(CLI::NonNegativeNumber);
    sub.add_option("--count", selection.count, "Then profile this many")
        ->check(CLI::PositiveNumber);
    sub.add_option("--repeat", selection.repeats, "Run the program this often, and keep medians")
        ->check(CLI::Range(1, 1000));
    sub.add_option("--capture", trace_.request.capture,
                   "cudaProfilerStart: only from that call on");
    add_recording(sub, "ncu");
  }

  void add_counter_readers() {
    CLI::App& metrics = command("metrics", "List the named metrics, or show a profile's",
                                "run.assay --metrics global_loads", [this](Console& console) {
                                  return run_metrics(metrics_, console);
                                });
    add_repeated(metrics, "-m,--metrics", metrics_.metrics, "A metric, a group or an expression");
    CLI::App& triage = command("triage", "Say what holds each kernel back, and what to try",
                               "run.assay --range step",
                               [this](Console& console) { return run_triage(metrics_, console); });
    for (CLI::App* sub : {&metrics, &triage}) {
      sub->add_option("RUN", metrics_.input.file, "A run file, a report of Nsight, or ncu's CSV")
          ->required(sub == &triage);
      add_range(*sub, metrics_.range);
      add_repeated(*sub, "-k,--kernel", metrics_.input.kernels, "Only this kernel");
    }
    triage.add_option("--binary", metrics_.binary, "The program, to find spills from a trace");
    triage.add_flag("--instructions", metrics_.instructions, "Disassemble the hot instructions");
    triage.add_flag("--all", metrics_.all, "Show every launch, not the 10 longest");
  }

  void add_compare() {
    CLI::App& sub = command("compare", "Tell whether one command is faster than another",
                            "--shape 1024 --shape 4096 -- ./old {} --versus ./new {}",
                            [this](Console& console) {
                              return run_compare(compare_, trace_.request.launch.command, console);
                            });
    add_repeated(sub, "--shape", compare_.shapes, "Takes the place of {} in both commands");
    auto* range = sub.add_option("--range", compare_.range, "Time only this NVTX range");
    sub.add_flag("--any-thread", compare_.any_thread, "Count the calls of every thread in a range");
    sub.add_flag("--wall", compare_.uses_wall_time, "Time the range itself, not its GPU work")
        ->needs(range);
    sub.add_option("--rounds", compare_.rounds, "Runs of each command (default: 10)")
        ->check(CLI::Range(3, 10000));
    sub.add_option("--warm-up", compare_.warm_ups, "Runs before those (default: 1)")
        ->check(CLI::Range(0, 100));
    sub.add_option("--margin", compare_.margin,
                   "The percentage that counts as the same (default: 2)")
        ->check(CLI::Range(0.01, 100.0));
  }

  void add_recording(CLI::App& sub, const std::string& other_tool) {
    record::TraceRequest& request = trace_.request;
    sub.add_option("PROGRAM", request.launch.command, "The program and its arguments, after --");
    sub.add_option("-o,--output", trace_.output, "The run file to write (default: run.assay)");
    sub.add_option("--tool", trace_.tool, "What records: assay (the default) or " + other_tool);
    add_repeated(sub, "--tool-option", request.tool_options,
                 "For " + other_tool + ", as in --tool-option=--name=value");
    auto* cache = sub.add_flag("--cache", request.uses_cache,
                               "Reuse a stored run if nothing that it depends on has changed");
    add_repeated(sub, "--input", request.inputs, "A file, folder or glob that the run depends on")
        ->needs(cache);
    sub.add_option_function<std::string>(
        "--keep-chunks", [&request](const std::string& path) { request.kept_chunks = path; },
        "Keep the collector's raw records in this new folder");
  }

  void add_run_readers() {
    constexpr const char* kRun = "A run file, a report of Nsight, or ncu's CSV";
    CLI::App& sql = command("sql", "Query a run", "run.assay 'SELECT name, stream FROM launches'",
                            [this](Console& console) { return run_sql(sql_, console); });
    sql.add_option("RUN", sql_.file, kRun)->required();
    sql.add_option("QUERY", sql_.query, "One read-only SQLite statement")->required();
    sql.add_flag("--csv", sql_.csv, "Print CSV")->excludes("--json");
    CLI::App& convert =
        command("import", "Convert a report to a run file", "report.nsys-rep -o run.assay",
                [this](Console& console) { return run_import(import_, console); });
    convert.add_option("FILE", import_.file, kRun)->required();
    convert.add_option("--decimal", import_.decimal, "Of a CSV whose numbers do not show it")
        ->check(CLI::IsMember({"point", "comma"}));
    convert.add_option("-o,--output", import_.output, "The run file to write")->required();
  }

  void add_environment() {
    CLI::App& devices =
        command("devices", "List this machine's GPUs", "--archs",
                [this](Console& console) { return run_devices(environment_, console); });
    auto* archs = devices
                      .add_flag("--archs", environment_.archs_only,
                                "Print only their architectures, such as 80;90")
                      ->excludes("--json");
    devices.add_option("--separator", environment_.separator, "Between architectures (default: ;)")
        ->needs(archs);
    CLI::App& targets = command(
        "targets", "List a CMake build's targets, architectures and compilers", "build --query",
        [this](Console& console) { return run_targets(environment_, console); });
    targets.add_option("FOLDER", environment_.build_folder, "The build folder")->required();
    targets.add_flag("--query", environment_.query,
                     "First ask CMake to describe the build, and run it");
  }

  void add_images() {
    CLI::App& list =
        command("cubins", "List the cubins and PTX in a file", "libcurand.so --arch sm_90",
                [this](Console& console) { return run_cubins(images_, console); });
    CLI::App& extract = command("extract", "Write cubins, PTX or one section to files",
                                "build/app -o out --name .ptx",
                                [this](Console& console) { return run_extract(images_, console); });
    for (CLI::App* sub : {&list, &extract}) {
      add_input(*sub, images_.input);
      sub->add_option("--name", images_.name_part, "Only images whose name holds this text");
    }
    list.add_flag("--details", images_.details,
                  "Add toolchain notes, attributes, sections and symbols");
    extract.add_option("-o,--output", images_.folder, "The folder to write to")->required();
    extract.add_option("--section", images_.section,
                       "Write only this section, such as .nv.constant3");
  }

  void add_upkeep() {
    command("cache", "Show or clear the cache of disassembly and runs", "clear",
            [this](Console& console) { return run_cache(cache_action_, console); })
        .add_option("ACTION", cache_action_, "Default: info")
        ->check(CLI::IsMember({"info", "clear"}));
    command("doctor", "Test what Assay needs from this machine", "--json", run_doctor);
  }

  CLI::App app_;
  std::map<std::string, std::function<int(Console&)>> actions_;
  bool json_ = false;
  std::string colour_ = "auto";
  KernelsOptions kernels_;
  SassOptions sass_;
  GraphOptions graph_;
  MatchOptions match_;
  CheckOptions check_;
  DiffOptions diff_;
  LintOptions lint_;
  TraceOptions trace_;
  ImportOptions import_;
  ProfileOptions profile_;
  MetricOptions metrics_;
  analysis::CompareOptions compare_;
  ShowRunOptions show_run_;
  SqlOptions sql_;
  EnvironmentOptions environment_;
  ImageOptions images_;
  std::string cache_action_;
};

}  // namespace
}  // namespace assay::cli

int main(int argc, char** argv) {
  try {
    return assay::cli::CommandLine().run({argv, static_cast<std::size_t>(argc)});
  } catch (...) {
    return assay::cli::kErrorStatus;
  }
}
