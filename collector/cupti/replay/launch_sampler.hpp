// Samples the program counters of single launches. The range profiler must be off meanwhile.
#pragma once

#include "collector/cupti/pc_sampling.hpp"
#include "collector/cupti/replay/by_instruction.hpp"
#include "collector/cupti/replay/kernel_launch.hpp"

namespace assay::collector {

class LaunchSampler {
 public:
  // Each multiprocessor takes a sample every 2 to the power of `period_log` cycles.
  LaunchSampler(const Cupti& cupti, CUcontext context, unsigned period_log);
  LaunchSampler(const LaunchSampler&) = delete;
  LaunchSampler& operator=(const LaunchSampler&) = delete;
  ~LaunchSampler();

  [[nodiscard]] bool is_ready() const { return is_configured_; }

  // Returns the samples of the kernels that ran since the last call. They are left empty if CUPTI
  // dropped some.
  ByInstruction take();

 private:
  template <class Signature, class Parameters>
  bool call(Cupti::Function<Signature> function, Parameters parameters);

  bool list_reasons();
  bool configure(unsigned period_log);

  const Cupti& cupti_;
  CUcontext context_;
  bool is_enabled_ = false;
  bool is_configured_ = false;

  // CUPTI keeps pointers to these.
  std::vector<std::uint32_t> reasons_;
  SampleBuffer buffer_;

  std::map<std::uint32_t, std::string> names_;  // by reason
};

}  // namespace assay::collector
