// Watches Python and PyTorch in the recorded process: where Python is, and PyTorch's tensors and
// operators.
#pragma once

#include <optional>

#include "collector/torch/operator_log.hpp"
#include "collector/torch/tensor_log.hpp"

namespace assay::collector {

class Frameworks {
 public:
  Frameworks(const Settings& settings, Journal& journal) : settings_(settings), journal_(journal) {}

  // Begins to watch the calling thread, and PyTorch if it is loaded. Returns whether it is.
  bool attach();
  void detach(bool is_exiting);
  void set_capturing(bool on);

  // A Python program may import PyTorch after something else has started CUDA.
  void look_for_late_imports();

  // Whether take_sightings() should be called often.
  [[nodiscard]] bool takes_sightings();

  // Notes where the watched threads are, without interrupting them.
  void take_sightings();

  // Notes where the calling thread is, and watches it from now on.
  static void sight_own_thread();

  // Stops all watching in a forked child.
  static void abandon();

 private:
  void watch_own_thread();
  void attach_to_torch();
  void choose_listeners();

  const Settings& settings_;
  Journal& journal_;

  std::mutex mutex_;
  std::optional<python::Sites> sites_;
  std::optional<torch::TensorLog> tensors_;
  std::optional<torch::OperatorLog> operators_;
  std::map<std::uint32_t, Address> watched_;  // Python's state of each thread
  bool has_found_torch_ = false;
  bool is_capturing_ = false;
  bool is_detached_ = false;
};

}  // namespace assay::collector
