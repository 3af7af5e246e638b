#pragma once

#include <vector>

#include "sass/data_flow.hpp"

namespace assay::sass {

// The instructions that may read a value written by `writer`, sorted. The value is followed through
// plain moves, across blocks, and into and out of subroutines.
std::vector<Index> readers_of(const DataFlow& flow, Index writer);

}  // namespace assay::sass
