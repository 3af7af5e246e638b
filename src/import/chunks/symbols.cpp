#include "import/chunks/symbols.hpp"

#include "base/parallel.hpp"
#include "run/paths.hpp"

namespace assay::importer {

namespace fs = std::filesystem;
using structure::FrameKind;

namespace {

// The kernel's own module, with clock_gettime in it, has a name but no file.
bool has_file(const StackFile::Code& code) { return code.file.starts_with('/'); }

}  // namespace

Symbols::Symbols(const std::vector<fs::path>& stack_files) {
  for (const fs::path& path : stack_files) {
    const StackFile stacks = base::about(path.string(), [&] { return StackFile(path); });
    std::map<std::uint32_t, Module*> by_number;
    for (const auto& [number, code] : stacks.codes) {
      if (!code.python_name && has_file(code)) by_number[number] = &modules_[code];
    }
    for (const chunk::PathStep& step : stacks.steps) {
      if (const auto found = by_number.find(step.code); found != by_number.end())
        found->second->addresses.insert(step.offset);
    }
  }
  std::vector<std::pair<const StackFile::Code, Module>*> wanted;
  for (auto& entry : modules_) {
    if (!entry.second.addresses.empty()) wanted.push_back(&entry);
  }
  if (wanted.empty()) return;
  const base::Cache cache = base::Cache::from_environment();
  base::parallel_for(wanted.size(), [&](std::size_t at) {
    auto& [code, module] = *wanted[at];
    try {
      structure::HostFile file(code.file);
      if (!code.build_id.empty() && file.build_id() != code.build_id)
        base::fail("has changed since it ran");
      module.scopes = resolve(file, module.addresses, cache);
    } catch (const Error& error) {
      module.error = error.what();
    }
  });
  cache.trim();
}

structure::Scopes Symbols::at(const StackFile::Code& code, std::uint64_t offset) const {
  const std::string module = fs::path(code.file).filename();
  if (code.python_name) {
    const auto line = static_cast<std::int64_t>(offset);
    return {{{FrameKind::kPython, *code.python_name, module}},
            line > 0 ? structure::Place{code.file, line} : structure::Place()};
  }
  if (!has_file(code)) return {{{FrameKind::kFunction, module, module}}};
  // A child that outlives the program may have added modules since their names were read.
  if (const auto known = modules_.find(code); known != modules_.end()) {
    const auto found = known->second.scopes.find(offset);
    if (found != known->second.scopes.end()) return found->second;
  }
  return {{structure::Frame::unnamed(module, offset)}};
}

std::vector<run::Loss> Symbols::losses() const {
  std::vector<run::Loss> found;
  for (const auto& [code, module] : modules_) {
    if (module.error.empty()) continue;
    found.push_back({.name = std::string(run::kUnnamedFrames),
                     .count = std::ssize(module.addresses),
                     .detail = fmt::format("{}: {}", code.file, module.error)});
  }
  return found;
}

}  // namespace assay::importer
