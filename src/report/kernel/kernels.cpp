#include "report/kernel/kernels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/hash.hpp"
#include "binary/names.hpp"
#include "binary/short_names.hpp"
#include "report/format/json_writer.hpp"

namespace assay::report {

using binary::Function;

namespace {

// A library repeats its kernels for each GPU, so each distinct name is demangled once.
class DemangledNames {
 public:
  explicit DemangledNames(const program::FunctionList& functions) {
    const auto hash = [](std::string_view name) { return base::hash(name); };
    std::unordered_map<std::string_view, std::size_t, decltype(hash)> places(functions.size());
    std::vector<const std::string*> distinct;
    for (const Function* function : functions) {
      const auto [entry, is_new] = places.try_emplace(function->mangled, distinct.size());
      if (is_new) distinct.push_back(&function->mangled);
      places_.push_back(entry->second);
    }
    names_.resize(distinct.size());
    base::parallel_for(distinct.size(),
                       [&](std::size_t at) { names_[at] = binary::name_of(*distinct[at]); });
  }

  [[nodiscard]] const std::string& of(std::size_t function) const {
    return names_[places_[function]];
  }

 private:
  std::vector<std::size_t> places_;  // in names_, by function
  std::vector<std::string> names_;
};

// Calls put(key, value) for each member of a function's summary.
template <class Put>
void put_summary(const KernelView& view, std::size_t index, const std::string& name,
                 const Put& put) {
  const Function& function = *view.functions[index];
  const std::optional<binary::Resources>& resources = function.resources;
  put("name", name);
  put("mangled", function.mangled);
  put("arch", function.arch.name());
  put("registers", resources ? Json(resources->registers) : Json());
  put("stack_bytes", resources ? or_null(resources->stack_bytes) : Json());
  put("shared_bytes", resources ? Json(resources->shared_bytes) : Json());
  put("local_bytes", resources ? Json(resources->local_bytes) : Json());
  if (resources && resources->scalar_registers) {
    put("scalar_registers", or_null(resources->scalar_registers));
    put("accumulator_registers", or_null(resources->accumulator_registers));
    put("spilled_registers", or_null(resources->spilled_registers));
    put("spilled_scalar_registers", or_null(resources->spilled_scalar_registers));
  }
  if (resources && (resources->scalar_registers || function.arch.isa == binary::Isa::kIntel))
    put("warp_size", Json(function.warp_size));
  put("code_bytes", Json(function.code_bytes));
  if (const std::string_view cubin = view.program.cubin_name(function); !cubin.empty()) {
    put("cubin", cubin);
  } else {
    put("cubin", Json());
  }
  put("file", view.program.file_of(function));
  if (view.occupancy.empty()) return;
  const auto& occupancy = view.occupancy[index];
  put("occupancy", !occupancy ? Json()
                              : Json{{"percent", occupancy->percent()},
                                     {"blocks", occupancy->blocks},
                                     {"warps", occupancy->warps},
                                     {"limiters", occupancy->limiters}});
}

// Building an object for each function would take longer than all the rest of a cached listing.
void print_summary(const KernelView& view, std::size_t index, const std::string& name,
                   std::string& text) {
  std::string_view opening = "{\"";
  put_summary(view, index, name, [&]<class Value>(std::string_view key, const Value& value) {
    text.append(std::exchange(opening, ",\"")).append(key).append("\":");
    if constexpr (std::is_same_v<Value, Json>) {
      text += dump(value);
    } else {
      dump_string(value, text);
    }
  });
  text += '}';
}

bool has_twins(const program::FunctionList& functions) {
  std::set<std::pair<binary::Architecture, std::string_view>> seen;
  return !std::ranges::all_of(functions, [&](const Function* function) {
    return seen.emplace(function->arch, function->mangled).second;
  });
}

std::vector<std::string> resource_cells(const Function& function) {
  if (!function.resources) return {function.arch.name(), "-", "-", "-"};
  const binary::Resources& resources = *function.resources;
  return {function.arch.name(), std::to_string(resources.registers),
          resources.stack_bytes ? std::to_string(*resources.stack_bytes) : "unknown",
          std::to_string(resources.shared_bytes)};
}

std::string kernels_footer(const KernelView& view) {
  const auto kernels =
      static_cast<std::size_t>(std::ranges::count_if(view.functions, &Function::is_kernel));
  std::string footer = base::counted(kernels, "kernel");
  if (const std::size_t others = view.functions.size() - kernels; others > 0) {
    footer += ", " + base::counted(others, "device function");
  }
  if (!std::ranges::all_of(view.functions, &Function::is_linked)) {
    footer += "; resources of -rdc code are not final until device linking";
  }
  std::set<std::string> unknown;
  for (const Function* function : view.functions) {
    if (!view.occupancy.empty() && !binary::knows_limits_of(function->arch))
      unknown.insert(function->arch.name());
  }
  if (!unknown.empty())
    footer += fmt::format("; this release does not know the limits that set the occupancy of {}",
                          fmt::join(unknown, ", "));
  return footer;
}

std::string kernels_table(const KernelView& view, const Style& style, bool full_names) {
  const bool names_cubins = !view.program.is_listing() && has_twins(view.functions);
  std::vector<std::string> headings = {"arch", "registers", "stack", "shared", "instructions"};
  if (!view.occupancy.empty()) headings.insert(headings.end(), {"occupancy", "limited by"});
  const bool names_files =
      !view.program.is_listing() && !view.program.images().front().file.empty();
  if (names_cubins || names_files) headings.emplace_back(names_files ? "file" : "cubin");
  headings.emplace_back("name");
  Table table(headings);
  std::vector<std::string> shortened;
  for (const Function* function : view.functions) {
    if (!full_names) shortened.push_back(function->mangled);
  }
  const binary::ShortNames names(shortened);
  for (std::size_t index = 0; index < view.functions.size(); ++index) {
    const Function& function = *view.functions[index];
    std::vector<std::string> cells = resource_cells(function);
    const auto instructions = program::instruction_count(function);
    cells.push_back(instructions ? std::to_string(*instructions) : "-");
    if (!view.occupancy.empty()) {
      const auto& occupancy = view.occupancy[index];
      cells.push_back(occupancy ? fmt::format("{:.1f}%", occupancy->percent()) : "-");
      cells.push_back(occupancy ? fmt::format("{}", fmt::join(occupancy->limiters, ", ")) : "-");
    }
    if (names_files) cells.push_back(view.program.images()[function.image].member);
    if (names_cubins && !names_files) cells.emplace_back(view.program.cubin_name(function));
    cells.push_back(full_names ? binary::signature_of(function.mangled)
                               : names.of(function.mangled));
    if (!function.is_kernel) cells.back() += "  (device function)";
    table.add(cells);
  }
  return table.render(style) + style.paint(Tone::kFaint, kernels_footer(view)) + "\n";
}

void add_resource_details(const Function& function, Json& json) {
  if (!function.resources) return;
  const binary::LaunchInfo launch = function.launch();
  json["barriers"] = function.arch.isa == binary::Isa::kAmd ? Json() : Json(function.barriers);
  json["max_block"] = or_null(launch.max_threads);
  json["required_block"] = or_null(launch.required_threads);
  json["cluster"] = or_null(launch.cluster);
  json["max_registers"] = or_null(launch.max_registers);
  json["parameter_bytes"] =
      function.arch.isa == binary::Isa::kIntel ? Json() : Json(launch.parameter_bytes);
  json["parameters"] = Json::array();
  for (const auto& [ordinal, offset, size] : launch.parameters) {
    json["parameters"].push_back({{"ordinal", ordinal}, {"offset", offset}, {"bytes", size}});
  }
  json["constant_banks"] = Json::array();
  for (const auto& [bank, bytes] : function.resources->constant_bytes) {
    json["constant_banks"].push_back({{"bank", bank}, {"bytes", bytes}});
  }
  json["attributes"] = attributes_json(function.attributes);
}

Json details_json(const KernelView& view, std::size_t index) {
  const Function& function = *view.functions[index];
  Json json = Json::object();
  put_summary(view, index, binary::name_of(function.mangled),
              [&](const char* key, const auto& value) { json[key] = value; });
  json["signature"] = binary::signature_of(function.mangled);
  json["kind"] = function.is_kernel ? "kernel" : "device_function";
  json["linked"] = function.is_linked;
  add_resource_details(function, json);
  json["callees"] = function.callees;
  json["subroutines"] = Json::array();
  for (const auto& [mangled, offset] : function.subroutines) {
    json["subroutines"].push_back({{"offset", offset}, {"name", binary::name_of(mangled)}});
  }
  const auto files = code::register_files_of(function.arch.isa);
  for (std::size_t file = 0; !view.registers.empty() && file < files.size(); ++file) {
    const auto& [span, used, most_live] = view.registers[index].at(file);
    json["register_use"].push_back(
        {{"kind", files[file].prefix}, {"span", span}, {"used", used}, {"most_live", most_live}});
  }
  return json;
}

}  // namespace

void write_kernels(const KernelView& view, const Format& format, bool full_names,
                   const Sink& write) {
  if (!format.json) {
    write(kernels_table(view, format.style, full_names));
    return;
  }
  const DemangledNames names(view.functions);
  JsonWriter writer(write);
  writer.open_object();
  write_function_lists(
      view.functions.size(), [&](std::size_t index) { return view.functions[index]->is_kernel; },
      [&](std::size_t index, std::string& text) {
        print_summary(view, index, names.of(index), text);
      },
      writer);
  writer.finish();
}

std::string render_details(const KernelView& view, const Format& format) {
  std::vector<std::string> parts(view.functions.size());
  base::parallel_for(parts.size(), [&](std::size_t index) {
    Json json = details_json(view, index);
    if (format.json) {
      parts[index] = dump(json);
      return;
    }
    const std::string title = printable(binary::shorten(json["name"].get<std::string>(), 100));
    json.erase("name");
    parts[index] = format.style.paint(Tone::kStrong, title) + "\n" + outline(json, format.style, 2);
  });
  if (!format.json) return fmt::format("{}", fmt::join(parts, "\n"));
  return gathered([&](const Sink& write) {
    JsonWriter writer(write);
    writer.open_object();
    writer.open_list("functions");
    for (const std::string& part : parts) writer.add_printed(part);
    writer.finish();
  });
}

}  // namespace assay::report
