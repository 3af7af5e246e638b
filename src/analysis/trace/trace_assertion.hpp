// Builds assertions about a run. Each must hold in every instance of its scope.
#pragma once

#include "analysis/trace/trace_quantities.hpp"
#include "analysis/verdict/bound.hpp"

namespace assay::analysis {

struct Judgement {
  std::size_t passed = 0;  // instances
  std::size_t failed = 0;
  std::string explanation;  // of the first failure
  Account account;
};

// This is the only way to a verdict about a run, and it gives none without the run's account.
class TraceAssertion {
 public:
  using Judge = std::function<Judgement(const TraceSubject&)>;

  TraceAssertion(HarmlessGaps harmless, Judge judge)
      : harmless_(std::move(harmless)), judge_(std::move(judge)) {}

  // Judges the subject. Raises if the answer cannot be told, as when records were lost.
  Judgement operator()(const TraceSubject& subject) const;

 private:
  void require_same_with_helpers(const TraceSubject& subject, const Judgement& alone) const;

  HarmlessGaps harmless_;
  Judge judge_;
};

// `label` names the measure in a failure.
TraceAssertion assert_total(std::string label, const Measure& measure, Bound bound);

TraceAssertion assert_quantity(const std::string& name, const Bound& bound);
TraceAssertion assert_call_count(const std::string& glob, const Bound& bound);

// Bounds the number of ranges that the scope's path names.
TraceAssertion assert_instances(const Bound& bound);

// Asserts exactly these calls, in this order. An incidental call counts only if the list names it.
TraceAssertion assert_calls(const std::vector<std::string>& names);
TraceAssertion assert_kernels(const std::vector<std::string>& names);

// Asserts the dimensions of every launch. `what` is "grid" or "block".
TraceAssertion assert_dimensions(const std::string& what, const run::Dimensions& expected);

}  // namespace assay::analysis
