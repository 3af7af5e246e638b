// Prints the verdict on a trace's steps.
#pragma once

#include "analysis/step/step_verdict.hpp"
#include "report/format/json.hpp"

namespace assay::report {

// Returns the value of triage's key `time`.
Json step_json(const analysis::StepVerdict& verdict, const run::Run& run);

// Draws the text from that JSON.
std::string step_text(const Json& time, const Style& style, std::size_t most_findings);

// Adds the keys `file`, `line` and `function`.
void add_site(Json& row, const analysis::Site& site);

// Returns a text such as "llama.py:100 in make_batch" for a row with those keys, or an empty one.
std::string site_text(const Json& row);

}  // namespace assay::report
