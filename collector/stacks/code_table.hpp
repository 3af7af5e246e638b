// Numbers the modules and Python functions that stacks lead through, and notes each once.
#pragma once

#include <climits>
#include <map>
#include <memory_resource>
#include <string>
#include <unordered_map>

#include "collector/chunk_format.hpp"
#include "collector/stacks/loaded_objects.hpp"

namespace assay::collector {

struct Module {
  std::uint32_t number = 0;
  AddressRange range;
  Address bias = 0;          // what the loader added to the file's addresses
  Address unwind_table = 0;  // its .eh_frame_hdr
  bool is_loader = false;
  bool is_interpreter = false;  // of Python
};

// The table never calls malloc or takes the loader's lock, which an interrupted thread may hold.
class CodeTable {
 public:
  // The table allocates from the same memory resource as `notes`.
  explicit CodeTable(std::pmr::string& notes);

  const Module* module_at(Address address, SafeMemory& memory);

  // Returns the number of a Python function, given as its name, a zero byte and its file.
  std::uint32_t python_function(const std::pmr::string& name_and_file);

 private:
  struct Loaded {
    Module module;
    std::pmr::string name;
  };

  std::string_view absolute_path(const char* loaded_as);

  std::pmr::string& notes_;
  LoadedObjects objects_;
  std::uint32_t next_number_ = chunk::kFirstCode;
  std::pmr::multimap<Address, Loaded> modules_;  // several where one was unloaded
  std::pmr::unordered_map<std::pmr::string, std::uint32_t> python_functions_;
  std::array<char, 2 * PATH_MAX> path_ = {};
};

}  // namespace assay::collector
