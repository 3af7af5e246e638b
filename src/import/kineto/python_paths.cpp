#include "import/kineto/python_paths.hpp"

#include <ranges>

#include "base/text.hpp"

namespace assay::importer::kineto {

using structure::Frame;
using structure::FrameKind;

PythonPaths::PythonPaths(const Trace& trace, structure::Contexts& paths)
    : trace_(trace), paths_(paths), lanes_(trace.threads.size()) {
  // The threads that never ran during the trace all have the pid 0.
  for (const HostEvent& event : trace.python_calls) {
    if (trace.threads[event.thread].pid != trace.pid) continue;
    lanes_[event.thread].events.push_back(&event);
    lanes_[event.thread].has_python_calls = has_any_ = true;
  }
  for (const OperatorEvent& event : trace.operators) {
    if (event.stack == 0 || lanes_[event.thread].has_python_calls) continue;
    lanes_[event.thread].events.push_back(&event);
    has_any_ = true;
  }
}

// A name is "model.py(12): forward", "nn.Module: Block_1" or "<built-in method mm of ...>".
const PythonPaths::Function& PythonPaths::function_named(std::string_view name) {
  const auto [entry, is_new] = functions_.try_emplace(name);
  Function& function = entry->second;
  if (!is_new) return function;
  if (base::consume(name, "nn.Module: ")) {
    function.frame = {FrameKind::kModule, std::string(name)};
    return function;
  }
  const std::size_t close = name.rfind("): ");
  const std::size_t open = name.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return function;
  const std::string_view file = name.substr(0, open);
  function.frame = {FrameKind::kPython, std::string(name.substr(close + 3)),
                    std::string(file.substr(file.rfind('/') + 1))};
  const std::int64_t line =
      base::parse_integer(name.substr(open + 1, close - open - 1)).value_or(0);
  if (line > 0) function.place = {std::string(file), line};
  return function;
}

PythonPaths::Position PythonPaths::enter(const Position& caller, std::string_view name,
                                         bool is_estimate) {
  const Function& function = function_named(name);
  if (function.frame.kind == FrameKind::kRoot) return caller;
  const auto [child, is_new] = children_.try_emplace({caller.node, caller.place, &function});
  if (is_new) {
    Frame frame = function.frame;
    if (caller.place != nullptr) frame.place = *caller.place;
    child->second = paths_.child(caller.node, frame);
  }
  if (function.frame.kind == FrameKind::kModule)
    return {child->second, caller.place, caller.is_estimate};
  return {child->second, &function.place, is_estimate};
}

// The stacks of old traces have the line that was running, not the function's first.
PythonPaths::Position PythonPaths::position_of_stack(std::uint32_t stack) {
  const auto [known, is_new] = stacks_.try_emplace(stack);
  if (!is_new) return known->second;
  const std::vector<std::string_view> names = base::split(trace_.texts[stack], ';');
  for (const std::string_view name : std::views::reverse(names))
    known->second = enter(known->second, name, trace_.is_recent);
  return known->second;
}

PythonPaths::Position PythonPaths::position_at(std::uint32_t thread, Time time) {
  Lane& lane = lanes_[thread];
  if (time < std::exchange(lane.time, time)) {
    lane.next = 0;
    lane.open.clear();
  }
  const auto close_until = [&](Time now) {
    while (!lane.open.empty() && lane.open.back().event->end <= now) lane.open.pop_back();
  };
  for (; lane.next < lane.events.size() && lane.events[lane.next]->start <= time; ++lane.next) {
    close_until(lane.events[lane.next]->start);
    lane.open.push_back({lane.events[lane.next]});
  }
  close_until(time);
  if (lane.open.empty()) return {};
  if (!lane.has_python_calls)
    return position_of_stack(static_cast<const OperatorEvent*>(lane.open.back().event)->stack);

  // Most of Python's calls are never asked about, so their nodes are made only on demand.
  std::size_t known = lane.open.size();
  while (known > 0 && !lane.open[known - 1].position) --known;
  Position position = known == 0 ? Position() : lane.open[known - 1].position.value_or(Position());
  for (Open& open : std::span(lane.open).subspan(known))
    open.position = position = enter(position, trace_.texts[open.event->name], true);
  return position;
}

run::PathId PythonPaths::ending_in_line(std::uint32_t thread, Time time) {
  const Position position = position_at(thread, time);
  if (position.place == nullptr || position.place->file.empty()) return position.node;
  const auto [child, is_new] = children_.try_emplace({position.node, position.place, nullptr});
  if (is_new) {
    Frame line = Frame::line_at(*position.place);
    line.is_estimate = position.is_estimate;
    child->second = paths_.child(position.node, line);
  }
  return child->second;
}

run::PathId PythonPaths::ending_in_call(std::uint32_t thread, Time time, std::string_view call) {
  const Position position = position_at(thread, time);
  if (position.node == structure::kRoot) return 0;
  const auto [child, is_new] = children_.try_emplace({position.node, position.place, call.data()});
  if (is_new) {
    child->second = paths_.child(
        position.node, {FrameKind::kCall, std::string(run::plain_call_name(call)), "",
                        position.place == nullptr ? structure::Place() : *position.place});
  }
  return child->second;
}

std::optional<Window> PythonPaths::span_of(std::uint32_t thread) const {
  const Lane& lane = lanes_[thread];
  if (!lane.has_python_calls) return std::nullopt;
  return Window{lane.events.front()->start,
                std::ranges::max(lane.events, {}, &HostEvent::end)->end};
}

}  // namespace assay::importer::kineto
