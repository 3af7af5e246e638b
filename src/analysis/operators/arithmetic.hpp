// Works out how much a product, a convolution or an attention computes and moves, from its inputs.
#pragma once

#include "run/operators.hpp"

namespace assay::analysis {

struct Arithmetic {
  double flops = 0;  // a multiplication and an addition count as two
  double bytes = 0;  // if each input is read once, and each output written once
};

// Whether operators of this name have a formula.
bool has_arithmetic(std::string_view name);

// Returns nothing if there is no formula, or if an input that it needs was not recorded.
std::optional<Arithmetic> arithmetic_of(const run::OperatorKind& kind);

// Returns only the tensors among an operator's inputs, as in "bf16[8,64], bf16[64,16]".
std::string tensors_among(std::string_view inputs);

}  // namespace assay::analysis
