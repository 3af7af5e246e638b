// Hands Python the calls and the work of a scope as NumPy's arrays, without an object for each.
#include <nanobind/ndarray.h>

#include "api/internal.hpp"
#include "api/run_internal.hpp"
#include "python/calling.hpp"

namespace assay::python {
namespace {

// Names and shapes are given by their places in a list.
struct Columns {
  std::map<std::string, std::vector<std::int64_t>> wide;
  std::map<std::string, std::vector<std::uint32_t>> narrow;
  std::vector<std::string> names;
  std::vector<std::vector<std::uint32_t>> grids;
  std::vector<std::vector<std::uint32_t>> blocks;
};

Columns call_columns(const analysis::TraceSubject& subject) {
  Columns columns = {.names = subject.run().call_names()};
  auto& wide = columns.wide;
  auto& narrow = columns.narrow;
  const std::array numbers = {&wide["id"], &wide["start_ns"], &wide["end_ns"], &wide["result"],
                              &wide["range_id"]};
  const std::array codes = {&narrow["name"], &narrow["pid"], &narrow["tid"]};
  for_each_listed_call(subject, [&](const run::Call& call) {
    const std::array number = {call.id, call.moment.time, call.end, call.result,
                               public_range_id(call.stored_range)};
    const std::array code = {static_cast<std::uint32_t>(call.name), call.moment.pid,
                             call.moment.tid};
    for (std::size_t at = 0; at < numbers.size(); ++at) numbers[at]->push_back(number[at]);
    for (std::size_t at = 0; at < codes.size(); ++at) codes[at]->push_back(code[at]);
  });
  return columns;
}

Columns work_columns(const analysis::TraceSubject& subject, run::WorkKind kind) {
  const run::Run& run = subject.run();
  const bool is_launch = kind == run::WorkKind::kLaunch;
  Columns columns;
  if (is_launch) {
    for (const run::KernelName& kernel : run.kernels()) columns.names.push_back(kernel.name);
  }
  std::map<std::string, std::uint32_t> directions;
  std::unordered_map<std::int64_t, std::uint32_t> shapes;
  const auto name_place = [&](const run::Work& work) {
    if (is_launch) return static_cast<std::uint32_t>(work.kernel);
    const auto [entry, is_new] = directions.try_emplace(work.direction, directions.size());
    if (is_new) columns.names.push_back(work.direction);
    return entry->second;
  };
  const auto shape_place = [&](const run::Work& work) {
    const auto [entry, is_new] = shapes.try_emplace(work.shape_id, shapes.size());
    if (is_new) {
      const run::Shape shape = is_launch ? run.shape(work.shape_id) : run::Shape();
      columns.grids.emplace_back(shape.grid.begin(), shape.grid.end());
      columns.blocks.emplace_back(shape.block.begin(), shape.block.end());
    }
    return entry->second;
  };
  auto& wide = columns.wide;
  auto& narrow = columns.narrow;
  const std::array numbers = {&wide["id"], &wide["start_ns"], &wide["end_ns"], &wide["call_id"],
                              &wide["range_id"]};
  const std::array codes = {&narrow["name"], &narrow["shape"], &narrow["pid"], &narrow["device"],
                            &narrow["stream"]};
  std::vector<std::int64_t>* bytes = is_launch ? nullptr : &wide["bytes"];
  for_each_listed_work(subject, kind, [&](const run::Work& work) {
    const std::array number = {work.id, work.start, work.end, work.call_id,
                               public_range_id(work.stored_range)};
    const std::array code = {name_place(work), shape_place(work), work.moment.pid, work.device,
                             work.stream};
    for (std::size_t at = 0; at < numbers.size(); ++at) numbers[at]->push_back(number[at]);
    for (std::size_t at = 0; at < codes.size(); ++at) codes[at]->push_back(code[at]);
    if (bytes != nullptr) bytes->push_back(work.bytes);
  });
  return columns;
}

// The array takes over the list's memory.
template <class Number>
nb::object array_of(std::vector<Number>& numbers) {
  auto* held = new std::vector<Number>(std::move(numbers));
  const nb::capsule owner(
      held, [](void* list) noexcept { delete static_cast<std::vector<Number>*>(list); });
  held->reserve(1);  // NumPy wants an address even for an empty array
  return nb::cast(nb::ndarray<nb::numpy, Number, nb::ndim<1>>(held->data(), {held->size()}, owner));
}

}  // namespace

nb::object columns_of(const Scope& scope, const std::string& table) {
  const auto& inner = Internals::of(scope);
  Columns columns;
  run_released([&] {
    columns = inner.answer(Needs::kEveryCall, [&] {
      if (table == "calls") return call_columns(inner.subject);
      return work_columns(inner.subject,
                          table == "copies" ? run::WorkKind::kCopy : run::WorkKind::kLaunch);
    });
  });
  nb::dict arrays;
  for (auto& [name, numbers] : columns.wide) arrays[name.c_str()] = array_of(numbers);
  for (auto& [name, numbers] : columns.narrow) arrays[name.c_str()] = array_of(numbers);
  return nb::make_tuple(arrays, to_python(columns.names), to_python(columns.grids),
                        to_python(columns.blocks));
}

}  // namespace assay::python
