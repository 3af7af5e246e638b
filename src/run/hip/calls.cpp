// HIP mirrors CUDA's runtime and driver, so a call has the roles of its twin there.
#include "run/hip/calls.hpp"

#include <map>

#include "base/text.hpp"
#include "run/cuda/calls.hpp"

namespace assay::run::hip {
namespace {

// These calls have no twin of the same name. Each is listed with one that has the same roles.
constexpr auto kOwnCalls = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hipHostMalloc", "cudaHostAlloc"},
    {"hipExtHostAlloc", "cudaHostAlloc"},
    {"hipHostFree", "cudaFreeHost"},
    {"hipExtMallocWithFlags", "cudaMalloc"},
    {"hipMemcpyWithStream", "cudaMemcpy"},
    {"hipMemcpyParam2D", "cudaMemcpy2D"},
    {"hipMemcpyParam2DAsync", "cudaMemcpy2DAsync"},
    {"hipDrvMemcpy2DUnaligned", "cudaMemcpy2D"},
    {"hipDrvMemcpy3D", "cudaMemcpy3D"},
    {"hipDrvMemcpy3DAsync", "cudaMemcpy3DAsync"},
    {"hipModuleLaunchKernel", "cuLaunchKernel"},
    {"hipExtModuleLaunchKernel", "cuLaunchKernel"},
    {"hipHccModuleLaunchKernel", "cuLaunchKernel"},
    {"hipDrvLaunchKernelEx", "cuLaunchKernelEx"},
    {"hipExtLaunchKernel", "cudaLaunchKernel"},
    {"hipLaunchByPtr", "cudaLaunchKernel"},
    {"hipModuleLaunchCooperativeKernel", "cuLaunchCooperativeKernel"},
    {"hipModuleLaunchCooperativeKernelMultiDevice", "cuLaunchCooperativeKernelMultiDevice"},
    {"hipExtLaunchMultiKernelMultiDevice", "cudaLaunchCooperativeKernelMultiDevice"},
    {"hipExtStreamCreateWithCUMask", "cuGreenCtxCreate"},
    {"hipExtStreamGetCUMask", "cudaGetDevice"},
    {"hipExtGetLastError", "cudaGetLastError"},
    {"hipExtGetLinkTypeAndHopCount", "cudaGetDevice"},
    {"hipDrvPointerGetAttributes", "cuPointerGetAttributes"},
    {"hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", "cudaGetDevice"},
    {"hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "cudaGetDevice"},
    {"hipModuleOccupancyMaxPotentialBlockSize", "cudaGetDevice"},
    {"hipPushCallConfiguration", "cudaGetDevice"},
    {"hipPopCallConfiguration", "cudaGetDevice"},
});

const std::map<std::string, std::string_view, std::less<>>& twins() {
  static const auto kTwins = [] {
    std::map<std::string, std::string_view, std::less<>> all(kOwnCalls.begin(), kOwnCalls.end());
    for (const std::string_view call : cuda::api().calls)
      all.emplace(std::string("hip").append(call.substr(call.starts_with("cuda") ? 4 : 2)), call);
    return all;
  }();
  return kTwins;
}

// Returns "hipLaunchKernel" for "hipLaunchKernel_spt", and drops a revision such as R0600.
std::string_view plain_hip_name(std::string_view name) {
  if (name.starts_with("__hip")) name.remove_prefix(2);
  if (!name.starts_with("hip")) return name;
  name = name.substr(0, name.find('_'));
  return base::matches_glob("*R0???", name) ? name.substr(0, name.size() - 5) : name;
}

CallFacts classify_hip_call(std::string_view call) {
  if (const auto twin = twins().find(call); twin != twins().end())
    return cuda::api().classify(twin->second);
  base::consume(call, "hip");
  return cuda::api().classify(std::string("cuda").append(call));
}

std::vector<std::string_view> hip_call_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, twin] : twins()) names.emplace_back(name);
  return names;
}

}  // namespace

const Api& api() {
  static const Api kHip = {.name = "hip",
                           .title = "HIP",
                           .calls = hip_call_names(),
                           .wrappers = {{"hipMallocHost", "hipHostMalloc"},
                                        {"hipHostAlloc", "hipHostMalloc"},
                                        {"hipMallocAsync", "hipMallocFromPoolAsync"}},
                           .plain_name = plain_hip_name,
                           .classify = classify_hip_call};
  return kHip;
}

}  // namespace assay::run::hip
