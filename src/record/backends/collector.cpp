// Records traces and profiles with Assay's own collector.
#include "base/process.hpp"
#include "base/text.hpp"
#include "collector/chunk_format.hpp"
#include "import/chunks/profile_chunks.hpp"
#include "program/program.hpp"
#include "record/backend.hpp"
#include "record/backends/profile_watch.hpp"
#include "record/guests/runtime_advice.hpp"
#include "record/profile.hpp"
#include "record/provenance.hpp"
#include "record/recording.hpp"
#include "record/sources.hpp"
#include "run/paths.hpp"

namespace assay::record {

namespace fs = std::filesystem;

namespace {

// Stores the cubins that the program's own file has of the profiled kernels, so that a diff can
// show the code. It serves where the collector was not asked to keep them.
void add_cubins(const fs::path& executable, run::Profile& profile) {
  try {
    program::Program program(executable);
    std::map<std::size_t, std::size_t> files;
    for (run::ProfiledLaunch& launch : profile.launches) {
      const auto digit = [&](const std::string& which) {
        return static_cast<int>(
            profile.number(launch, "device__attribute_compute_capability_" + which).value_or(0));
      };
      const std::array archs = {
          binary::Architecture::parse(fmt::format("sm_{}{}", digit("major"), digit("minor")))};
      program::FunctionList named = program.functions(archs);
      std::erase_if(named, [&](const binary::Function* function) {
        return function->mangled != launch.symbol;
      });
      if (named.size() != 1) continue;
      const auto [file, is_new] = files.try_emplace(named.front()->image, profile.files.size());
      if (is_new) {
        program.with_image(file->first, [&](base::Bytes cubin) {
          profile.files.push_back({"cubin", "", std::string(cubin)});
        });
      }
      launch.cubin = file->second;
    }
  } catch (const Error&) {
    return;  // a script, or a program without machine code for this GPU
  }
}

// JAX takes most of the GPU's memory at its start, which would leave no room for a checkpoint.
Launch leaving_room(Launch launch) {
  constexpr const char* kVariable = "XLA_PYTHON_CLIENT_PREALLOCATE";
  if (!base::environment(kVariable) && !importer::find_fact(launch.environment, kVariable))
    launch.environment.emplace_back(kVariable, "false");
  return launch;
}

Recorded profile_with_collector(const TraceRequest& request, const ProfileOptions& options,
                                const fs::path& output) {
  Recorded recorded;
  std::set<std::string> not_chosen;
  std::optional<Recording> recording;
  std::map<std::string_view, std::int64_t> lacking_lines;
  std::optional<std::string> advice;
  run::Profile profile = profile_repeatedly(options, output, recorded.exit, [&](Exit& exit) {
    if (recording) recording->discard();
    ProfileWatch watch(recording.emplace(output, request).folder(), request);
    exit = recording->run(leaving_room(request.launch));
    advice = watch.finish();
    importer::CollectedProfile collected = importer::read_profile_chunks(recording->folder());
    recorded.libraries.merge(collected.libraries);
    not_chosen.merge(collected.kernels_not_chosen);
    lacking_lines = std::move(collected.lacking_lines);
    return std::move(collected.profile);
  });
  if (!options.wants_lines()) {
    add_cubins(find_executable(request.launch), profile);
    lacking_lines.clear();
  } else if (!request.omits_sources) {
    keep_kernel_sources(profile, request.launch.folder);
  }
  // The CUPTI of CUDA 12 counts nothing on a driver for CUDA 13, and reports no error.
  if (!profile.launches.empty() && lacks_metric(profile, run::kDurationMetric)) {
    recorded.notes = {
        "CUPTI counted nothing, as when it is older than the driver: set ASSAY_CUPTI to the "
        "libcupti.so of the driver's CUDA version, or use --tool ncu"};
  } else {
    recorded.notes = notes_on_gaps(options, profile, not_chosen);
    for (const auto& [why, count] : lacking_lines) {
      recorded.notes.push_back(fmt::format("no counts or samples by instruction for {}: {}",
                                           base::counted(count, "launch", "launches"), why));
    }
  }
  if (advice) recorded.notes.push_back(*advice);
  write_profile_run(profile, output);
  if (recording) recording->clean_up();
  return recorded;
}

class CollectorBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "assay"; }
  [[nodiscard]] std::string identity() const override { return digest_of_file(collector_path()); }
  [[nodiscard]] bool sees_libraries() const override { return true; }

  void validate(const TraceRequest& request) const override {
    if (!request.tool_options.empty()) base::fail("tool options need the tool nsys or ncu");
    if (!request.profile) return;
    if (request.sampling.is_wanted())
      base::fail(
          "call paths, samples, operators and other runtimes need a trace by Assay's own "
          "collector");
    const ProfileOptions& wanted = *request.profile;
    if (!wanted.ncu_set.empty())
      base::fail("the sets are triage and the groups of `assay metrics`; '{}' needs --tool ncu",
                 wanted.ncu_set);
    if (std::ranges::any_of(wanted.kernels,
                            [](const std::string& kernel) { return kernel.starts_with('/'); }))
      base::fail("Assay's collector takes names and globs of kernels; a /regex/ needs --tool ncu");
  }

  [[nodiscard]] Recorded record(const TraceRequest& request,
                                const fs::path& output) const override {
    if (request.profile) return profile_with_collector(request, *request.profile, output);
    Recording recording(output, request);
    const Exit exit = recording.run(request.launch);
    return {exit, recording.write_trace(request)};
  }

  [[nodiscard]] std::vector<std::string> advice(const TraceRequest& request,
                                                const run::Run& run) const override {
    const Sampling& sampling = request.sampling;
    if (!sampling.cpu && !sampling.has_runtime()) return advice_if_no_cuda(run);
    std::vector<std::string> notes = runtime_advice(request, run);
    if (!sampling.cpu) return notes;
    if (run.fact(run::kCpuClockKey) != sampling.cpu_clock)
      notes.emplace_back("the kernel offers no perf events here, so CPU timers took the samples");
    if (sampling.cpu_clock == chunk::kRealClock)
      notes.emplace_back(
          "under --cpu-clock real, a wait with a timeout can end early with EINTR if the program "
          "makes it through stdio or by a system call of its own");
    return notes;
  }
};

}  // namespace

const Backend& collector_backend() {
  static const CollectorBackend kBackend;
  return kBackend;
}

}  // namespace assay::record
