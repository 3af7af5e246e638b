// Reads the calling thread's Python frames from CPython's own structures, without its lock.
#pragma once

#include "collector/python/layout.hpp"
#include "collector/stacks/unwinder.hpp"

namespace assay::collector {

class PythonFrames {
 public:
  PythonFrames(CodeTable& codes, std::pmr::memory_resource* pool);

  // Returns the version of a Python in this process whose frames cannot be read, if there is one.
  [[nodiscard]] std::string_view unknown_version() const { return python_.unknown_version; }

  [[nodiscard]] bool is_present() const { return layout_ != nullptr; }

  // Returns `native` with the thread's Python frames in place of the interpreter's own.
  const Stack& woven_into(const Stack& native, SafeMemory& memory);

  // Returns a digest of the thread's Python frames, and of their places among the native ones.
  std::uint64_t digest(SafeMemory& memory);

 private:
  using Key = std::array<Address, 5>;

  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key[0] ^ key[1] << 20; }
  };

  void collect(SafeMemory& memory);
  void add(Address frame, SafeMemory& memory);

  CodeTable& codes_;
  python::Interpreter python_ = python::Interpreter::find();
  const python::Layout* layout_ = python_.layout;

  Stack frames_;  // each `top` lies within the native frame that runs it
  Stack woven_;
  std::pmr::string text_;
  std::pmr::unordered_map<Key, StackFrame, KeyHash> known_;
};

}  // namespace assay::collector
