// Lists the facts that all of SASS's memory instructions have in common.
#pragma once

#include "match/intent.hpp"

namespace assay::match {

std::string_view space_of(std::string_view opcode);

// Returns the scope that the modifiers name, or an empty text. The compiler turns cluster scope
// into device scope.
std::string_view scope_of(const code::Statement& statement);

// Returns the facts `space`, `bits`, `scope`, `cache`, `prefetch` and `address` of an access.
Facts access_facts(const Subject& subject);

// Returns the facts that this access has if it is a spill.
Facts spill_facts(const Subject& subject);

// These give the fact `order`, judging by the fences around the access.
Facts order_as_load(const Subject& subject);
Facts order_as_store(const Subject& subject);
Facts order_as_atomic(const Subject& subject);

// Whether an atomic's result decides if the innermost loop around it goes on.
bool is_retried(const Subject& subject);

}  // namespace assay::match
