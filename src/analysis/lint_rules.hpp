#pragma once

#include <span>

#include "binary/function.hpp"
#include "sass/structure.hpp"

namespace assay::analysis {

struct LintRule {
  std::string_view name;
  std::string_view one;  // what was found
  std::string_view many;
  std::string_view advice;
  std::vector<sass::Index> (*find)(const binary::Function&, sass::Structure&);
};

std::span<const LintRule> all_lint_rules();

}  // namespace assay::analysis
