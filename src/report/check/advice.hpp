// Prints the results of `assay advise` as text, JSON or SARIF.
#pragma once

#include "analysis/advise/advise.hpp"
#include "report/format/json.hpp"

namespace assay::report {

struct AdviceView {
  std::size_t most_advice = 20;
  bool has_details = false;  // each kernel's accesses, loops and registers
};

std::string advice_text(const analysis::AdviceReport& report, const Style& style,
                        const AdviceView& view = {});

// Returns a phrase such as "blocks of 32x8 threads, assumed".
std::string block_text(const analysis::KernelAdvice& kernel);

void write_advice_json(const analysis::AdviceReport& report, const Sink& write);

std::string advice_sarif(const analysis::AdviceReport& report);

}  // namespace assay::report
