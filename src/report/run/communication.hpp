// Prints a scope's collectives, their overlap with computation, and the straggler.
#pragma once

#include "analysis/communication/communication.hpp"
#include "report/format/json.hpp"

namespace assay::report {

Json communication_json(const analysis::Communication& found);

// Draws the result of communication_json(). Returns nothing if there is no collective.
std::string communication_text(const Json& json, const Style& style, std::size_t most_rows);

}  // namespace assay::report
