// Records what PyTorch's caching allocator hands out and takes back.
#pragma once

#include "collector/python/sites.hpp"

namespace assay::collector::torch {

class TensorLog {
 public:
  TensorLog(Journal& journal, python::Sites& sites) : journal_(journal), sites_(sites) {}

  // `allocator` is libc10_cuda.so. Returns false if it does not report as expected.
  static bool attach(void* allocator);

  // Makes this log the one that hears the allocator, or none if it is null. A log is never
  // destroyed.
  static void set_listener(TensorLog* log);

 private:
  struct Device {
    std::int8_t type;
    std::int8_t index;
  };

  static void on_report(void* address, std::int64_t bytes, std::size_t allocated,
                        std::size_t reserved, Device device);

  static inline decltype(&on_report) original_report = nullptr;

  Journal& journal_;
  python::Sites& sites_;
};

}  // namespace assay::collector::torch
