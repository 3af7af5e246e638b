// Calls the engine so that other Python threads go on, and Ctrl-C is obeyed.
#pragma once

#include <functional>

#include "python/values.hpp"

namespace assay::python {

// Does `work` on another thread, without the GIL. If a signal handler raises meanwhile, the work
// is stopped and that exception is raised.
void run_released(const std::function<void()>& work);

template <class Work>
nb::object released(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_released(work);
    return nb::none();
  } else {
    std::optional<decltype(work())> result;
    run_released([&] { result.emplace(work()); });
    return to_python(result);
  }
}

// slow() and quick() wrap a function for nanobind. quick() keeps the GIL, so use it only for a
// method that takes no lock.
template <class Value, class... Args>
auto slow(Value (*function)(Args...)) {
  return [function](Args... args) { return released([&] { return function(args...); }); };
}

template <class Value, class Self, class... Args>
auto slow(Value (Self::*method)(Args...) const) {
  return [method](const Self& self, Args... args) {
    return released([&] { return (self.*method)(args...); });
  };
}

template <class Value, class Self, class... Args>
auto quick(Value (Self::*method)(Args...) const) {
  return [method](const Self& self, Args... args) { return to_python((self.*method)(args...)); };
}

// Wraps a matcher that is written in Python. The result may be called and destroyed on any thread.
std::function<bool(const Instruction&)> matcher_of(const nb::callable& test);

// Returns the arrays of "launches", "copies" or "calls" by name, and the names, grids and blocks.
nb::object columns_of(const Scope& scope, const std::string& table);

void bind_binaries(nb::module_& module);
void bind_runs(nb::module_& module);
void bind_commands(nb::module_& module);

}  // namespace assay::python
