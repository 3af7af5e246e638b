#include "analysis/lint/sass/rules.hpp"

#include <algorithm>

#include "match/sass/sass_dialect.hpp"

namespace assay::analysis {

bool reduces_trigonometric_arguments(const binary::Function& function, const code::Code& code) {
  const auto is_helper = [](std::string_view name) {
    return base::contains(name, "trig_reduction");
  };
  return is_helper(function.mangled) || std::ranges::any_of(function.callees, is_helper) ||
         match::holds_trigonometric_reduction(code);
}

const binary::Parameter* parameter_read_by(const code::Operand& operand,
                                           const binary::LaunchInfo& launch) {
  if (operand.kind != code::OperandKind::kConstant || operand.bank != 0) return nullptr;
  const std::int64_t at = operand.integer - launch.parameters_start;
  const auto found = std::ranges::find_if(launch.parameters, [&](const binary::Parameter& one) {
    return at >= one.offset && at < std::int64_t{one.offset} + one.size;
  });
  return found == launch.parameters.end() ? nullptr : &*found;
}

}  // namespace assay::analysis
