#include "collector/torch/tensor_log.hpp"

#include "collector/libraries.hpp"
#include "collector/stacks/shield.hpp"

namespace assay::collector::torch {
namespace {

// The allocator calls c10::reportMemoryUsageToProfiler() at every change, with the very totals that
// torch.cuda.memory_allocated() gives, whether or not a profiler runs.
constexpr const char* kReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";

// Small tensors are too many to pay for their sites, and hold too little to matter.
constexpr std::int64_t kLeastBytesForSite = 64 << 10;

std::atomic<TensorLog*> hearing = nullptr;

}  // namespace

bool TensorLog::attach(void* allocator) {
  return find_symbol(original_report, kReport, allocator) &&
         redirect_import(allocator, kReport, reinterpret_cast<void*>(on_report));
}

void TensorLog::set_listener(TensorLog* log) { hearing = log; }

void TensorLog::on_report(void* address, std::int64_t bytes, std::size_t allocated,
                          std::size_t reserved, Device device) {
  if (TensorLog* log = hearing) {
    shielded([&] {
      log->journal_.add(
          chunk::Type::kTensors,
          chunk::Tensor{chunk::now(), reinterpret_cast<Address>(address), bytes,
                        static_cast<std::int64_t>(allocated), static_cast<std::int64_t>(reserved),
                        thread_id(), bytes >= kLeastBytesForSite ? log->sites_.own_site() : 0,
                        static_cast<std::uint8_t>(device.index)});
    });
  }
  original_report(address, bytes, allocated, reserved, device);
}

}  // namespace assay::collector::torch
