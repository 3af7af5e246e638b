// Records the operators that PyTorch runs, through the callbacks that its own profiler uses.
#pragma once

#include "collector/python/sites.hpp"
#include "collector/torch/abi.hpp"

namespace assay::collector::torch {

class OperatorLog {
 public:
  OperatorLog(const Abi& abi, Journal& journal, python::Sites& sites)
      : abi_(abi), journal_(journal), sites_(sites) {}

  void attach(bool with_shapes);
  void detach();

  // Makes this log the one that hears operators, or none if it is null. A log is never destroyed.
  static void set_listener(OperatorLog* log);

 private:
  struct Open;

  static std::unique_ptr<ObserverContext> on_start(const RecordFunction* call);
  static void on_end(const RecordFunction* call, ObserverContext* context);

  ObserverContext* begin(const RecordFunction* call, Abi::Sizes* sizes) noexcept;
  std::uint32_t kind_number(std::string_view name, const std::string& inputs);

  Abi abi_;
  Journal& journal_;
  python::Sites& sites_;
  bool has_shapes_ = false;
  std::uint64_t handle_ = 0;
  std::atomic<bool> has_reported_layout_ = false;

  std::mutex kinds_mutex_;
  std::unordered_map<std::uint64_t, std::uint32_t> kinds_;  // by the digest of name and inputs
  std::uint32_t kind_count_ = 0;
};

}  // namespace assay::collector::torch
