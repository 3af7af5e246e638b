// Finds the Python call path of any moment in a Kineto trace.
#pragma once

#include "import/kineto/kineto_trace.hpp"
#include "structure/contexts.hpp"

namespace assay::importer::kineto {

class PythonPaths {
 public:
  PythonPaths(const Trace& trace, structure::Contexts& paths);

  [[nodiscard]] bool has_any() const { return has_any_; }

  // Both return 0 if the thread was in no Python code. Ask in the order of time, for speed.
  run::PathId ending_in_line(std::uint32_t thread, Time time);
  run::PathId ending_in_call(std::uint32_t thread, Time time, std::string_view call);

  // Returns the time from the thread's first Python call to the end of its last, if it has any.
  [[nodiscard]] std::optional<Window> span_of(std::uint32_t thread) const;

 private:
  // A node of the tree of paths, with the place in its function.
  struct Position {
    structure::NodeId node = structure::kRoot;
    const structure::Place* place = nullptr;
    bool is_estimate = false;
  };
  struct Function {
    structure::Frame frame;  // of the kind kRoot for a built-in function, which paths leave out
    structure::Place place;
  };
  struct Open {
    const HostEvent* event;
    std::optional<Position> position;
  };
  struct Lane {
    std::vector<const HostEvent*> events;  // Python's calls, or else operators with their stacks
    bool has_python_calls = false;
    std::size_t next = 0;
    Time time = std::numeric_limits<Time>::min();
    std::vector<Open> open;
  };

  Position position_at(std::uint32_t thread, Time time);
  Position enter(const Position& caller, std::string_view name, bool is_estimate);
  Position position_of_stack(std::uint32_t stack);
  const Function& function_named(std::string_view name);

  const Trace& trace_;
  structure::Contexts& paths_;
  std::vector<Lane> lanes_;  // by thread
  bool has_any_ = false;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::uint32_t, Position> stacks_;
  std::map<std::tuple<structure::NodeId, const void*, const void*>, structure::NodeId> children_;
};

}  // namespace assay::importer::kineto
