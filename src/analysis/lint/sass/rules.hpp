// Declares lint's rules for SASS, and the idioms of NVIDIA's compiler that several rules recognise.
#pragma once

#include "analysis/lint/lint_rules.hpp"

namespace assay::analysis {

std::span<const LintRule> sass_lint_rules();

// Whether the function holds the slow path by which sin() and its kin reduce huge arguments.
bool reduces_trigonometric_arguments(const binary::Function& function, const code::Code& code);

// Returns the kernel parameter that the operand reads, if it reads one at a fixed place.
const binary::Parameter* parameter_read_by(const code::Operand& operand,
                                           const binary::LaunchInfo& launch);

// These rules are in stack_rules.cpp.
Cost find_spills(const binary::Function& function, code::Flow& flow);
Cost find_local_arrays(const binary::Function& function, code::Flow& flow);

// These rules are in access_rules.cpp.
Cost find_uncoalesced_accesses(const binary::Function& function, code::Flow& flow);
Cost find_narrow_accesses(const binary::Function& function, code::Flow& flow);
Cost find_bank_conflicts(const binary::Function& function, code::Flow& flow);
Cost find_divergent_constants(const binary::Function& function, code::Flow& flow);

// This rule is in product_rules.cpp.
Cost find_products_without_tensor_cores(const binary::Function& function, code::Flow& flow);

// These rules are in arithmetic_rules.cpp.
Cost find_accidental_doubles(const binary::Function& function, code::Flow& flow);
Cost find_slow_divisions(const binary::Function& function, code::Flow& flow);

}  // namespace assay::analysis
