#include "analysis/tree/code_tree.hpp"

#include "base/text.hpp"
#include "binary/container.hpp"
#include "structure/device_code.hpp"
#include "structure/host_code.hpp"
#include "structure/nesting.hpp"

namespace assay::analysis {
namespace {

namespace fs = std::filesystem;

void count(CallTree& tree, const structure::Scopes& scopes) {
  NodeId node = tree.contexts.descend(kRoot, scopes.frames);
  if (!scopes.place.file.empty())
    node = tree.contexts.child(node, structure::Frame::line_at(scopes.place));
  add_at(tree.exclusive[kInstructionCount], node, 1);
}

void add_device_code(program::Program& program, const program::Selection& selection, CallTree& tree,
                     std::set<std::string>& others) {
  constexpr std::size_t kAtOnce = 512;
  const program::FunctionList functions = program::select_any(program, selection);
  if (functions.empty()) {
    for (const binary::Function* function : program.functions())
      others.insert(binary::name_of(function->mangled));
  }
  program::Disassembler disassembler;
  std::size_t without_lines = 0;
  for (std::size_t first = 0; first < functions.size(); first += kAtOnce) {
    const auto part =
        std::span(functions).subspan(first, std::min(kAtOnce, functions.size() - first));
    for (const auto& code :
         structure::DeviceCode::read(program, {part.begin(), part.end()}, disassembler)) {
      without_lines += code->has_lines() ? 0 : 1;
      for (const code::Block& block : code->analyses().graph().blocks) {
        for (code::Index at = block.first; at < block.end; ++at) {
          structure::Scopes scopes = code->scopes_at(at);
          scopes.frames.front().module = code->function().arch.name();
          count(tree, scopes);
        }
      }
    }
  }
  if (without_lines > 0)
    tree.notes.push_back(fmt::format("no source lines for {}; compile with nvcc -lineinfo",
                                     base::counted(without_lines, "GPU function")));
}

void add_host_code(structure::HostFile& file, const program::Selection& selection, CallTree& tree,
                   std::set<std::string>& others) {
  structure::HostLines lines(file);
  bool has_lines = false;
  bool is_any_named = selection.names.empty();
  for (const structure::HostFunction& function : file.functions()) {
    const std::string symbol(structure::without_suffix(function.symbol));
    const std::string plain(structure::without_suffix(lines.symbol_of(function)));
    if (selection.excludes(plain)) continue;
    const bool is_named = std::ranges::any_of(selection.names, [&](const binary::NameFilter& name) {
      return name.accepts(symbol) || (plain != symbol && name.accepts(plain));
    });
    if (!selection.names.empty() && !is_named) {
      others.insert(binary::name_of(plain));
      continue;
    }
    const bool has_its_lines = !lines.at(function.address).empty();
    has_lines = has_lines || has_its_lines;
    is_any_named = true;
    if (!is_named && !has_its_lines) continue;
    for (const structure::Scopes& scopes : scopes_in(file, lines, function)) count(tree, scopes);
  }
  if (!has_lines && is_any_named)
    tree.notes.emplace_back("no source lines for the CPU code; compile with -g");
}

}  // namespace

CallTree tree_of_code(const fs::path& path, const program::Selection& selection,
                      const base::Progress& progress) {
  std::optional<structure::HostFile> host;
  std::optional<program::Program> program;
  try {
    if (selection.archs.empty()) host.emplace(path);
  } catch (const Error&) {
    host.reset();  // it may still hold GPU code, and otherwise Program says what is wrong
  }
  const auto has_device_code = [&] {
    return !binary::find_images(base::MappedFile(path), "").empty();
  };
  if (!host || base::about(path.string(), has_device_code)) program.emplace(path, progress);

  CallTree tree;
  std::set<std::string> others;
  if (program) add_device_code(*program, selection, tree, others);
  if (host) base::about(path.string(), [&] { add_host_code(*host, selection, tree, others); });
  if (tree.contexts.size() > 1) return tree;
  if (program && !selection.archs.empty()) program::select(*program, selection);
  if (selection.names.empty())
    base::fail("{}: has no source lines; compile with -g, or name a function with --function",
               path.string());
  const std::string& name = selection.names.front().text();
  base::fail("{}: no function matches '{}'{}", path.string(), name, base::suggest(name, others));
}

}  // namespace assay::analysis
