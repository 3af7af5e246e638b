#include "analysis/kernel/stored_code.hpp"

#include "base/text.hpp"
#include "import/kineto/kineto.hpp"
#include "import/open.hpp"
#include "import/other_formats.hpp"

namespace assay::analysis {

std::vector<std::string> cubins_of(const run::Run& run) {
  std::vector<std::string> cubins;
  for (run::SqlStatement row =
           run.database().query("SELECT content FROM files WHERE kind = 'cubin' ORDER BY id");
       row.next();)
    cubins.emplace_back(row.text(0));
  if (cubins.empty())
    base::fail("{}: this run holds no machine code; assay trace --pc keeps it", run.name());
  return cubins;
}

void refuse_other_than_code(const std::filesystem::path& path) {
  if (path.extension() == ".xlsx" || !program::leads_into_zip(path))
    importer::refuse_other_format(path);
}

std::vector<std::string> cubins_if_run(const std::filesystem::path& path) {
  // A trace of PyTorch holds no code, but the folder around it may.
  if (importer::looks_like_run(path) && !importer::is_kineto_folder(path))
    return cubins_of(*importer::open_run(path));
  refuse_other_than_code(path);
  return {};
}

StoredCode::Kernel StoredCode::kernel_of(const run::Work& launch) {
  const std::optional<std::int64_t> file = reader_.cubin_of(launch.id);
  return file ? function_in(*file, run_.kernels()[launch.kernel].mangled) : Kernel();
}

StoredCode::Kernel StoredCode::function_in(std::int64_t cubin, std::string_view mangled) {
  const auto [entry, is_new] = programs_.try_emplace(cubin);
  std::unique_ptr<program::Program>& program = entry->second;
  try {
    if (is_new) {
      program = std::make_unique<program::Program>(run_.name(), nullptr,
                                                   std::vector{reader_.file_content(cubin)});
    }
    for (const binary::Function* function :
         program ? program->functions() : program::FunctionList()) {
      if (function->mangled == mangled) return {program.get(), function};
    }
  } catch (const Error&) {
    program.reset();
  }
  return {};
}

std::string StoredCode::source_line(const binary::SourceFrame& frame) const {
  run::SqlStatement row = run_.database().query(
      "SELECT content FROM files WHERE kind = 'source' AND name = ?", frame.file);
  std::string_view text = row.next() ? row.text(0) : "";
  for (int line = 1; line < frame.line && !text.empty(); ++line) base::take_until(text, '\n');
  return std::string(base::trim(base::take_until(text, '\n')));
}

}  // namespace assay::analysis
