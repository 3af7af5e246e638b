// Asks a long run the common questions as it is written, and stores the answers in it.
#pragma once

#include "run/sqlite.hpp"

namespace assay::analysis {

// Raises at once if ASSAY_SUMMARY_EVENTS is not a number, and not after a program has run.
run::Finisher summariser();

}  // namespace assay::analysis
