#include "import/chunks/runtimes/runtime_frames.hpp"

#include "base/text.hpp"
#include "structure/host_file.hpp"

namespace assay::importer {

std::optional<chunk::Runtime> runtime_of(const structure::Frame& function,
                                         const RuntimeNotes& notes, bool is_below_openmp) {
  // Those of MPI and OpenCL lie between the program and a stand-in, or start threads of their own.
  constexpr auto kModules = std::to_array<std::pair<chunk::Runtime, std::string_view>>({
      {chunk::Runtime::kMpi,
       "libassay_mpi libmpi_mpifh libmpi_usempi libmpi_cxx libmpichfort libmpichcxx libmpifort "
       "libmpicxx libmpi. libmpich. libopen-pal libopen-rte libpmix libucs. libfabric. libpsm"},
      {chunk::Runtime::kOpenCl, "libassay_opencl libOpenCL"},
      {chunk::Runtime::kOpenMp, "libassay_openmp libomp. libomp- libomptarget libiomp libnvomp"},
  });
  for (const auto& [runtime, prefixes] : kModules) {
    if (!notes.uses(runtime)) continue;
    for (const std::string_view prefix : base::split(prefixes)) {
      if (function.module.starts_with(prefix)) return runtime;
    }
  }
  // LLVM's runtime may be linked statically, or go by the name of GCC's.
  if (notes.uses(chunk::Runtime::kOpenMp) && function.name.starts_with("__kmp"))
    return chunk::Runtime::kOpenMp;
  if (is_below_openmp &&
      (structure::is_system_library(function.module) || function.module.starts_with("libassay_") ||
       function.module.starts_with("libffi")))
    return chunk::Runtime::kOpenMp;
  return std::nullopt;
}

std::string_view call_of_stand_in(const structure::Frame& function) {
  const std::string_view name = run::plain_call_name(function.name);
  const bool is_call = name.starts_with("MPI_") || name.starts_with("cl");
  return is_call && function.module.starts_with("libassay_") ? name : "";
}

}  // namespace assay::importer
