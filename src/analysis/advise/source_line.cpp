#include "analysis/advise/source_line.hpp"

#include "base/text.hpp"

namespace assay::analysis {

SourceLine own_line_of(const binary::SourceLocation& location) {
  constexpr auto kForeign = std::to_array<std::string_view>(
      {"/usr/include/*", "*/bin/../*include/*", "*/targets/*/include/*", "*/cuda*/include/*.h*",
       "*/site-packages/nvidia/*", "*/site-packages/triton/*"});
  if (location.empty()) return {};
  const auto own = std::find_if(location.begin(), location.end() - 1, [&](const auto& frame) {
    return std::ranges::none_of(
        kForeign, [&](std::string_view glob) { return base::matches_glob(glob, frame.file); });
  });
  return {own->file, own->line};
}

SourceLine own_line_at(const binary::SourceMap& source, std::uint32_t offset) {
  const auto after = source.upper_bound(offset);
  return after == source.begin() ? SourceLine() : own_line_of(std::prev(after)->second);
}

}  // namespace assay::analysis
