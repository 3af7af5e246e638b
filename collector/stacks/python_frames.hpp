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

  // Puts the thread's Python frames into `stack`, in place of the interpreter's native frames.
  void weave_into(Stack& stack, SafeMemory& memory);

 private:
  void collect(SafeMemory& memory);
  void add(Address frame, SafeMemory& memory);

  CodeTable& codes_;
  python::Interpreter python_ = python::Interpreter::find();
  const python::Layout* layout_ = python_.layout;

  Stack frames_;  // each `top` lies within the native frame that runs it
  Stack woven_;
  std::pmr::string text_;
};

}  // namespace assay::collector
