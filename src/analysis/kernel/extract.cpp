#include "analysis/kernel/extract.hpp"

#include <algorithm>
#include <set>

namespace assay::analysis {

namespace fs = std::filesystem;

std::vector<std::size_t> select_images(program::Program& program,
                                       const program::Selection& selection,
                                       const std::string& name_part) {
  if (program.is_listing()) base::fail("{}: a listing holds no cubins", program.name());
  std::set<std::size_t> with_kernel;
  const bool is_by_name = !selection.names.empty() || !selection.excluded.empty();
  if (is_by_name) {
    for (const auto* function : program::select(program, selection))
      with_kernel.insert(function->image);
  }
  std::vector<std::size_t> selected;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < program.images().size(); ++index) {
    const binary::Image& image = program.images()[index];
    names.push_back(image.name);
    if (binary::any_selects(selection.archs, image.arch) && base::contains(image.name, name_part) &&
        (!is_by_name || with_kernel.contains(index))) {
      selected.push_back(index);
    }
  }
  if (selected.empty()) {
    base::fail("{}: no cubin or PTX is selected{}", program.name(),
               base::suggest(name_part, names));
  }
  return selected;
}

std::vector<fs::path> extract_images(const program::Program& program,
                                     const std::vector<std::size_t>& images, const fs::path& folder,
                                     const std::string& section) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) base::fail("{}: cannot create the folder: {}", folder.string(), error.message());
  std::string suffix = section.empty() || section.starts_with('.') ? section : "." + section;
  std::ranges::replace(suffix, '/', '_');
  suffix.resize(std::min<std::size_t>(suffix.size(), 160));

  std::vector<fs::path> written;
  std::vector<std::string> other_sections;
  for (const std::size_t index : images) {
    const binary::Image& image = program.images()[index];
    if (!section.empty() && image.kind != binary::ImageKind::kCubin) continue;
    program.with_image(index, [&](base::Bytes bytes) {
      if (!section.empty()) {
        const binary::Elf cubin(bytes);
        const binary::Section* found = cubin.find(section);
        if (found == nullptr) {
          for (const binary::Section& other : cubin.sections())
            other_sections.emplace_back(other.name);
          return;
        }
        bytes = found->data;
      }
      written.push_back(folder / (image.name + suffix));
      base::write_atomically(written.back(), bytes);
    });
  }
  if (written.empty()) {
    base::fail("{}: no cubin has a section '{}'{}", program.name(), section,
               base::suggest(section, other_sections));
  }
  return written;
}

}  // namespace assay::analysis
