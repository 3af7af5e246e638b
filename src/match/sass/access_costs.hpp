// Gives the facts about what an access costs a warp. Each is open where the address is not known.
#pragma once

#include "match/intent.hpp"

namespace assay::match {

Facts conflicts_of(const Subject& subject);
Facts uncoalesced_of(const Subject& subject);
Facts divergent_of(const Subject& subject);

}  // namespace assay::match
