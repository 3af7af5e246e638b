// Numbers the sites that Python threads are at. A site is a path of Python's functions and
// PyTorch's modules, down to a line. It has no native frames, and so costs far less than a stack.
#pragma once

#include <unordered_map>
#include <vector>

#include "collector/journal.hpp"
#include "collector/python/layout.hpp"

namespace assay::collector::python {

class Sites {
 public:
  explicit Sites(Journal& journal) : journal_(journal) {}

  [[nodiscard]] bool can_read() const { return python_.layout != nullptr; }

  // Returns the calling thread's state in Python, or 0.
  [[nodiscard]] Address own_thread() const { return can_read() ? python_.thread_state() : 0; }

  // Returns a value that stays the same while the calling thread's Python code stands still.
  [[nodiscard]] Address own_position() const;

  // Both return 0 if the thread runs no Python. Another thread may change meanwhile, and is then
  // mostly found to have no site.
  std::uint32_t own_site();
  std::uint32_t site_of(Address thread);

 private:
  struct Frame {
    Address code;
    Address instruction;
    Address module;  // the object that this frame calls, if it is the one that calls modules
  };

  template <class Memory>
  Address top_frame(Address thread, Memory& memory) const;
  template <class Memory, class Visit>
  bool for_each_frame(Address thread, Memory& memory, const Visit& visit) const;
  template <class Memory>
  std::uint32_t find(Address thread, Memory& memory);
  template <class Memory>
  std::uint32_t describe(const std::vector<Frame>& frames, Memory& memory);
  template <class Memory>
  std::uint32_t module_function(Address module, Memory& memory);

  std::uint32_t function_number(const std::string& name, const std::string& file);
  std::uint32_t step(std::uint32_t parent, std::uint32_t function, std::uint32_t line);

  Journal& journal_;
  const Interpreter python_ = Interpreter::find();
  std::atomic<Address> module_caller_ = 0;  // the code of Module.__call__

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_digest_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> functions_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> steps_;
  std::map<std::string, std::map<Address, std::size_t>> modules_;  // numbered within each type
};

}  // namespace assay::collector::python
