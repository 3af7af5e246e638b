#include "record/guests/preload.hpp"

#include <fmt/ranges.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "binary/elf.hpp"
#include "collector/chunk_format.hpp"

namespace assay::record {

namespace fs = std::filesystem;

namespace {

void put_first(Launch& launch, const char* variable, std::string value) {
  const auto given = importer::find_fact(launch.environment, variable);
  if (const auto rest = given ? given : base::environment(variable)) value += ":" + *rest;
  launch.environment.emplace_back(variable, value);
}

bool links_labels(const fs::path& file) {
  try {
    if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
    const base::MappedFile mapped(file);
    const binary::Elf elf(mapped.bytes());
    const binary::Section* names = elf.find(".dynstr");
    return names != nullptr &&
           (base::contains(names->data, "roctx") || base::contains(names->data, "libcaliper"));
  } catch (const Error&) {
    return false;  // a script, or the program's input
  }
}

// The program may follow a launcher, such as `numactl ./app`.
bool names_a_labelled_program(const Launch& launch) {
  return links_labels(find_executable(launch)) ||
         std::any_of(launch.command.begin() + 1, launch.command.end(),
                     [&](const std::string& word) { return links_labels(launch.folder / word); });
}

}  // namespace

Preload::Preload(const fs::path& collector, const Sampling& wanted, Launch& launch) {
  const auto add_guest = [&](std::string_view name) {
    return add(collector.parent_path() / fmt::format("libassay_{}.so", name));
  };
  if (wanted.cpu) {
    add(collector);
    launch.environment.emplace_back(chunk::kPreloadedVariable, "1");
  }
  if (wanted.mpi) add_guest("mpi");
  if (wanted.opencl) put_first(launch, "OPENCL_LAYERS", add_guest("opencl"));
  if (wanted.openmp) {
    put_first(launch, "OMP_TOOL_LIBRARIES", add_guest("openmp"));
    launch.environment.emplace_back("OMP_TOOL", "enabled");
  }
  if (wanted.has_runtime()) launch.environment.emplace_back(chunk::kCollectorVariable, collector);
  if (!libraries_.empty() || names_a_labelled_program(launch)) add_guest("labels");
  if (libraries_.empty()) return;
  put_first(launch, "LD_PRELOAD", fmt::to_string(fmt::join(libraries_, ":")));
  // AddressSanitizer would refuse to start behind another library.
  put_first(launch, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

// LD_PRELOAD cannot quote a space or a colon, so such a path is reached through a link.
std::string Preload::add(const fs::path& library) {
  if (library.native().find_first_of(" :") == std::string::npos)
    return libraries_.emplace_back(library);
  const fs::path link =
      (link_folder_ ? *link_folder_ : link_folder_.emplace()).path() / library.filename();
  fs::create_symlink(library, link);
  return libraries_.emplace_back(link);
}

}  // namespace assay::record
