// Defines what patterns mean in SASS.
#pragma once

#include "match/dialect.hpp"

namespace assay::match {

const Dialect& sass_dialect();

// Each of these tables is in a file of its own.
std::vector<Intent> memory_intents();
std::vector<Intent> atomic_intents();
std::vector<Intent> arithmetic_intents();
std::vector<Intent> conversion_intents();
std::vector<Intent> tensor_intents();
std::vector<Intent> control_intents();
std::span<const StandInRule> sass_stand_ins();

// Whether this is a device function that other code calls, and not a kernel.
bool is_compiled_separately(const code::Code& code);

bool is_helper_loop(code::Flow& flow, std::span<const code::Index> loop);

// Whether the code holds the slow path by which sin() and its kin reduce huge arguments.
bool holds_trigonometric_reduction(const code::Code& code);

}  // namespace assay::match
