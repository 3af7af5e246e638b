#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "assay/export.hpp"

namespace assay {

struct ASSAY_API Device {
  int index = 0;
  std::string name;
  std::string uuid;
  std::string arch;  ///< such as "sm_90"
  std::uint64_t memory_bytes = 0;

  /// Takes any CUdevice_attribute or cudaDeviceAttr.
  [[nodiscard]] int attribute(int id) const;
};

/// The GPUs that CUDA shows this process. Empty without a driver or a GPU.
ASSAY_API std::vector<Device> devices();

}  // namespace assay
