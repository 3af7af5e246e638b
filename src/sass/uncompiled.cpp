#include "sass/uncompiled.hpp"

#include <algorithm>

#include "binary/container.hpp"

namespace assay::sass {
namespace {

std::optional<std::string> first_selected_kernel(std::string_view ptx,
                                                 const std::vector<binary::NameFilter>& names) {
  constexpr std::string_view kMarker = ".entry ";
  for (std::size_t at = ptx.find(kMarker); at != std::string_view::npos; at = ptx.find(kMarker)) {
    ptx = base::trim(ptx.substr(at + kMarker.size()));
    std::string mangled(ptx.substr(0, ptx.find_first_of("( \n")));
    if (names.empty() ||
        std::ranges::any_of(names, [&](const auto& name) { return name.accepts(mangled); }))
      return mangled;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Uncompiled> find_uncompiled(const Program& program, const Selection& selection) {
  std::vector<Uncompiled> found;
  for (std::size_t index = 0; index < program.images().size(); ++index) {
    const binary::Image& image = program.images()[index];
    const auto could_run = [&](binary::Architecture arch) {
      return arch.number >= image.arch.number;
    };
    if (!image.lacks_cubin || !binary::is_registered(image)) continue;
    if (!selection.archs.empty() && std::ranges::none_of(selection.archs, could_run)) continue;
    const std::string place =
        fmt::format("{}: {}", program.name(), image.member.empty() ? image.name : image.member);
    if (image.kind != binary::ImageKind::kPtx) {
      // LTO code does not show its names.
      if (std::ranges::all_of(selection.names, &binary::NameFilter::is_literal) &&
          !selection.names.empty())
        continue;
      found.push_back(
          {place + " holds only link-time (LTO) code; name the linked program, or each kernel",
           base::digest(image.stored)});
      continue;
    }
    program.with_image(index, [&](base::Bytes ptx) {
      const auto kernel = first_selected_kernel(ptx, selection.names);
      if (!kernel) return;
      found.push_back(
          {fmt::format(
               "{} holds {} only as PTX; compile it to machine code, or select other kernels",
               place, binary::shorten(binary::name_of(*kernel))),
           base::digest(ptx)});
    });
  }
  return found;
}

}  // namespace assay::sass
