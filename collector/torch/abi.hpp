// What the collector knows of PyTorch's binary interface, from version 2.1 on. Nothing is compiled
// against PyTorch: functions are found by name, and layouts are checked before they are trusted.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/stacks/safe_memory.hpp"

namespace assay::collector::torch {

struct RecordFunction;

// at::ObserverContext, which PyTorch keeps from an operator's start to its end and then deletes.
struct ObserverContext {
  ObserverContext() = default;
  ObserverContext(const ObserverContext&) = delete;
  ObserverContext& operator=(const ObserverContext&) = delete;
  virtual ~ObserverContext() = default;
};

using StartCallback = std::unique_ptr<ObserverContext> (*)(const RecordFunction*);
using EndCallback = void (*)(const RecordFunction*, ObserverContext*);

// An operator's place in autograd's graph.
struct Link {
  std::uint64_t key = 0;  // 0 if it has none
  bool is_backward = false;
};

class Abi {
 public:
  // Returns nothing if this libtorch_cpu.so lacks a function that all recording of operators needs.
  static std::optional<Abi> find(void* library);

  [[nodiscard]] bool can_read_inputs() const { return sizes_ != nullptr && types_ != nullptr; }

  // Returns a handle for remove_callbacks().
  std::uint64_t add_callbacks(StartCallback start, EndCallback end, bool needs_inputs) const;
  void remove_callbacks(std::uint64_t handle) const { remove_(handle); }

  [[nodiscard]] const char* name_of(const RecordFunction* call) const { return name_(call); }

  // Returns nothing if the call is not laid out as expected.
  [[nodiscard]] std::optional<Link> link_of(const RecordFunction* call) const;

  using Sizes = std::vector<std::vector<std::int64_t>>;

  // PyTorch throws from this for a tensor without plain sizes. Its exceptions cannot pass through
  // the collector's own C++ library, so no caller may have a handler or an object to destroy.
  void read_sizes(const RecordFunction* call, Sizes* uninitialised) const;

  // Returns the detail of a kOperatorKind note.
  [[nodiscard]] std::string inputs_of(const RecordFunction* call, const Sizes& sizes) const;

 private:
  struct Callbacks;

  [[nodiscard]] std::optional<Address> sequence_field(const RecordFunction* call) const;
  [[nodiscard]] std::string value_of(std::string_view type, Address value, bool has_lists) const;

  std::uint64_t (*add_)(Callbacks) = nullptr;
  void (*remove_)(std::uint64_t) = nullptr;
  const char* (*name_)(const RecordFunction*) = nullptr;
  std::uint64_t (*own_thread_)() = nullptr;
  Sizes (*sizes_)(const RecordFunction*, bool flattens) = nullptr;
  std::vector<std::string> (*types_)(const RecordFunction*) = nullptr;
  std::string (*text_)(Address value, bool is_text) = nullptr;
  std::int64_t (*dispatch_modes_)() = nullptr;
};

}  // namespace assay::collector::torch
