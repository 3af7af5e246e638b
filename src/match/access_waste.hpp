// Judges whether an access has conflicts, is uncoalesced or is divergent, as patterns ask.
#pragma once

#include <string>

#include "code/flow.hpp"
#include "code/traffic.hpp"

namespace assay::match {

struct WasteVerdict {
  code::Waste waste = code::Waste::kNo;
  std::string_view why_unknown;
};

// An instruction whose addresses in this space are not followed wastes nothing there.
WasteVerdict waste_of(code::Flow& flow, code::Index index, code::Space space);

// Says why the value of an intent's parameter is not known for this instruction.
std::string doubt_about_fact(code::Flow& flow, code::Index index, std::string_view parameter);

}  // namespace assay::match
