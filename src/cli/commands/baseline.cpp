// assay baseline: writes or updates baselines.
#include "cli/binary_input.hpp"
#include "report/check/findings.hpp"

namespace assay::cli {
namespace {

constexpr const char* kDefaultBaseline = "assay.baseline";

struct BaselineOptions {
  analysis::CheckSource source;  // its file may be a binary
  Input selected;
};

int run_baseline(const BaselineOptions& options, Console& console) {
  analysis::CheckSource source = options.source;
  const Input& input = options.selected;
  source.selection = input.selection();
  if (source.file.empty() && source.baseline.empty()) source.file = analysis::kDefaultCheckFile;
  if (std::filesystem::path(source.file).extension() != ".toml") {
    if (!source.file.empty()) source.binaries.push_back(source.file);
    if (source.baseline.empty()) source.baseline = kDefaultBaseline;
  } else if (!source.baseline.empty() || !input.archs.empty() || !input.kernels.empty() ||
             !input.excluded.empty()) {
    base::fail(
        "{}: -o, --arch, --kernel and --exclude go with a binary; a check file says these itself",
        source.file);
  }
  const auto updates = analysis::update_baselines(source, console.progress());
  if (updates.empty())
    base::fail(R"({}: no check names a baseline; add baseline = "{}" to one)", source.file,
               kDefaultBaseline);
  console.print(console.format().json ? report::updates_json(updates)
                                      : report::updates_text(updates));
  return 0;
}

}  // namespace

void define_baseline(CommandLine& line) {
  auto [sub, options] = line.add(
      "baseline", "Write or update baselines: those a check file names, or one for a binary",
      "build/app -o app.baseline", run_baseline);
  sub.add_option("FILE", options.source.file,
                 "A .toml check file (default: assay.toml), or a binary");
  add_default_binary(sub, options.source);
  add_selection(sub, options.selected);
  sub.add_option("-o,--output", options.source.baseline,
                 "For a binary: the baseline (default: assay.baseline)");
}

}  // namespace assay::cli
