// The CUDA driver, loaded when first needed. Nothing else in Assay touches it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "binary/architecture.hpp"

namespace assay::record {

struct Device {
  int index = 0;
  std::string name;
  std::string uuid;
  binary::Architecture arch;
  std::uint64_t memory_bytes = 0;
  int multiprocessors = 0;
};

struct DeviceList {
  std::vector<Device> devices;
  std::string why_none;
  int driver_version = 0;  // 13000 for CUDA 13.0
};

// No driver and no GPU are answers, not errors. Any other failure raises with CUDA's own words.
DeviceList list_devices();

// `attribute` is a CUdevice_attribute.
int device_attribute(int index, int attribute);

}  // namespace assay::record
