// What all memory instructions have in common.
#pragma once

#include "match/intent.hpp"

namespace assay::match {

std::string_view space_of(std::string_view opcode);

// space, bits and address.
Facts access_facts(const sass::Statement& statement);

}  // namespace assay::match
