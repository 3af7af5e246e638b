// Finds causes in a kernel's code, for a launch that has no counters.
#pragma once

#include "analysis/kernel/stored_code.hpp"
#include "analysis/triage/triage.hpp"

namespace assay::analysis {

// Adds what `assay advise` finds with the launch's own shape to the entry's causes and places. It
// adds nothing for a vendor's kernel, or if the code cannot be read.
void add_code_causes(const StoredCode& stored, const StoredCode::Kernel& kernel,
                     const run::Shape& shape, program::Disassembler& disassembler,
                     TriagedLaunch& entry);

}  // namespace assay::analysis
