// Writes one JSON value piece by piece, for results that are too large to hold as a tree.
#pragma once

#include "report/format/json.hpp"

namespace assay::report {

// The writer places the brackets and commas; the JSON library prints every key and value. The text
// goes to the sink in large pieces, and ends with finish().
class JsonWriter {
 public:
  explicit JsonWriter(Sink write) : write_(std::move(write)) {}

  // Returns the members of an object, printed, so that many objects can share them at no cost.
  static std::string printed_members(const Json& object);

  // Opens an object that starts with these members, if there are any.
  void open_object(const Json& members = Json());

  // Opens a list as a member of the open object. The key must need no escaping.
  void open_list(std::string_view key);

  void add_item(const Json& item) { add_printed(dump(item)); }
  void add_members(const Json& object) { add_printed(printed_members(object)); }

  // Adds items or members that are printed already, with commas between them.
  void add_printed(std::string_view text);

  // Closes the innermost object or list.
  void close();

  // Closes all that is open, and writes the rest with this ending.
  void finish(std::string_view ending = "\n");

  [[nodiscard]] std::size_t depth() const { return closers_.size(); }

 private:
  void start_value();

  Sink write_;
  std::string text_;
  std::string closers_;
  bool needs_comma_ = false;
};

// Adds the lists "kernels" and "device_functions" to the open object. They are described on all
// cores, a few at a time, because a tree of 50,000 objects would dwarf everything else in memory.
void write_function_lists(std::size_t count, const std::function<bool(std::size_t)>& is_kernel,
                          const std::function<Json(std::size_t)>& describe, JsonWriter& writer);

// Does the same where `print` appends the printed object to a text.
void write_function_lists(std::size_t count, const std::function<bool(std::size_t)>& is_kernel,
                          const std::function<void(std::size_t, std::string&)>& print,
                          JsonWriter& writer);

}  // namespace assay::report
