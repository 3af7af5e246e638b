#include "record/trace.hpp"

#include "base/file.hpp"
#include "base/process.hpp"
#include "import/faults.hpp"
#include "import/open.hpp"
#include "record/driver.hpp"
#include "record/nsys_trace.hpp"
#include "record/provenance.hpp"
#include "record/recording.hpp"
#include "record/run_cache.hpp"

namespace assay::record {

namespace fs = std::filesystem;

namespace {

Exit trace_with_collector(const TraceRequest& request, const fs::path& output,
                          std::set<std::string>& libraries) {
  const fs::path executable = find_executable(request.launch);
  Recording recording(output, request);
  bool has_started = false;
  Exit exit;
  try {
    Launch launch = request.launch;
    std::ranges::copy(recording.injection(), std::back_inserter(launch.environment));
    exit = run_child(launch, [&] {
      has_started = true;
      recording.add_facts(describe_executable(executable));
    });
  } catch (const Error&) {
    if (!has_started) recording.discard();
    throw;
  }
  libraries = recording.finish(exit.status);
  return exit;
}

std::string why_no_cuda() {
  try {
    if (const DeviceList list = list_devices(); list.devices.empty()) {
      return fmt::format("no CUDA activity was recorded: {}; {}", list.why_none,
                         importer::kGpuRemedy);
    }
  } catch (const Error& error) {
    return fmt::format("no CUDA activity was recorded: {}; see whether nvidia-smi works",
                       error.what());
  }
  return "no CUDA activity was recorded: the program used none, or did so under another tool, in a "
         "container, as another user or with a cleared environment; put assay directly before it";
}

TraceResult trace_into(TraceRequest request, const fs::path& output, std::string name) {
  request.validate();
  importer::require_replaceable(output);
  TraceResult result;
  std::optional<RunCache> cache;
  if (request.uses_cache) {
    // What comes down a pipe cannot be part of the key.
    request.launch.reads_nothing = true;
    if (request.tool != Tool::kCollector)
      result.notes.emplace_back(
          "with this tool, the cache misses a change to a child program or a dlopened library; "
          "declare them as inputs");
    const std::optional<std::string> miss = cache.emplace(request).restore(output);
    if (!miss) {
      result.run = importer::open_run_file(output, std::move(name));
      result.is_cached = true;
      return result;
    }
    result.why_not_cached = *miss;
  }
  if (const auto other = base::environment("CUDA_INJECTION64_PATH"))
    result.notes.push_back(fmt::format("the tool {} was left out of the program", *other));

  std::set<std::string> libraries;
  result.exit = request.tool == Tool::kNsys ? trace_with_nsys(request, output)
                                            : trace_with_collector(request, output, libraries);
  result.run = importer::open_run_file(output, std::move(name));
  const bool is_whole = result.run->losses().empty();
  if (!result.run->used_cuda()) result.notes.push_back(why_no_cuda());
  if (cache) {
    std::optional<std::string> why_not;
    if (result.exit.status != 0 || !is_whole) {
      why_not = is_whole ? "the program failed" : "it lacks records";
    } else {
      why_not = cache->store(output, libraries);
    }
    if (why_not) result.notes.push_back("the run was not cached: " + *why_not);
  }
  return result;
}

}  // namespace

std::string TraceResult::cache_note() const {
  return is_cached ? "cache hit: the program was not run" : "cache miss: " + why_not_cached;
}

TraceResult trace(const TraceRequest& request, const fs::path& output) {
  if (!output.empty()) return trace_into(request, output, output);
  // An open file outlives its folder.
  const base::TemporaryFolder folder;
  return trace_into(request, folder.path() / "run.assay",
                    base::command_text(request.launch.command));
}

}  // namespace assay::record
