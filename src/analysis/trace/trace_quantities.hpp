// Measures the quantities that a check can assert about each instance of a scope.
#pragma once

#include "analysis/trace/run_ledger.hpp"

namespace assay::analysis {

// A callback that adds `amount` to an instance. `describe`, if set, says where the amount is from.
using Tally = std::function<void(std::size_t instance, std::int64_t amount,
                                 const std::function<std::string()>& describe)>;

struct Measure {
  HarmlessGaps harmless;
  std::function<void(const TraceSubject&, const Tally&)> count;  // raises if it cannot be told

  // Enters in the account what `count` leaves out on purpose. Most measures leave it unset.
  std::function<void(const TraceSubject&, Account&)> set_aside;

  // Returns why the true value may be higher than the count, if the run's format omits something.
  std::function<std::optional<std::string>(const TraceSubject&)> shortfall;
};

std::vector<std::string_view> trace_quantity_names();

// Returns the measure of a quantity. Raises, with the nearest names, if there is no such quantity.
Measure trace_quantity(std::string_view name);

// Counts the calls that fit a name or a glob.
Measure call_count(const std::string& glob);

enum class Chatter : std::uint8_t { kAlsoByGlob, kOnlyByName };

// Returns whether each of the run's call names fits `glob`. Raises if the run's interface has no
// such call, or the run would not show it.
std::vector<bool> calls_fitting(const run::Run& run, std::string_view glob,
                                Chatter chatter = Chatter::kAlsoByGlob);

// Returns the count for each instance, which the measure's shortfall makes only a lower bound.
std::vector<std::int64_t> counts_of(const Measure& measure, const TraceSubject& subject);

// Returns the value for each instance. Raises if the run has a gap that could change it.
std::vector<std::int64_t> totals_of(const Measure& measure, const TraceSubject& subject);

}  // namespace assay::analysis
