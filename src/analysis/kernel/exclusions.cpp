#include "analysis/kernel/exclusions.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"

namespace assay::analysis {

void account_for_exclusions(const program::Selection& selection,
                            const std::set<std::string>& candidates, Account& account) {
  constexpr std::size_t kMostNamed = 5;
  const program::Selection named = {.names = selection.names};
  for (const binary::NameFilter& exclusion : selection.excluded) {
    std::size_t count = 0;
    std::vector<std::string> names;
    for (const std::string& mangled : candidates) {
      if (!exclusion.accepts(mangled) || !named.has_name(mangled)) continue;
      if (++count <= kMostNamed) names.push_back(binary::shorten(binary::name_of(mangled)));
    }
    if (count > kMostNamed) names.push_back(fmt::format("and {} more", count - kMostNamed));
    account.set_aside(
        std::max<std::size_t>(count, 1), count == 0 ? "exclusion" : "function",
        count == 0 ? fmt::format("'{}' matches nothing that was selected", exclusion.text())
                   : fmt::format("excluded by '{}' ({})", exclusion.text(), fmt::join(names, ", ")),
        Account::Interest::kNotable);
  }
}

void account_for_other_files(const program::Program& program, Account& account) {
  account.set_aside(program.files_without_code(), "file", "no compiled GPU code was found there",
                    Account::Interest::kNotable);
}

}  // namespace assay::analysis
