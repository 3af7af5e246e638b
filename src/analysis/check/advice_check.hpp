// Judges the key `no_advice` of a check.
#pragma once

#include "analysis/check/checks.hpp"

namespace assay::analysis {

// Adds each piece of advice to the result as a problem. Returns the account of what it examined.
Account check_advice(const AdviceAssertion& assertion, std::vector<CodeLedger> ledgers,
                     program::Disassembler& disassembler, CheckResult& result);

}  // namespace assay::analysis
