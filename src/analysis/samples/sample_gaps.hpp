// Finds the kernels that may have run code whose samples a run lacks.
// CUPTI gives such samples no place, and the collector notes a loss only if they are the most.
#pragma once

#include "run/paths.hpp"

namespace assay::analysis {

// If several of these hold for a kernel, the last one counts.
enum class SampleGap : std::uint8_t {
  kNone,
  kUnknown,      // the run lacks the kernel's code, or holds code that cannot be read
  kDriverCode,   // it can call printf, malloc or free
  kSeparateCode  // it can call separately compiled functions, and none of them has a sample
};

// Returns the gap of each of Run::kernels. It reads every stored cubin, because a kernel that has
// no sample does not name its own.
std::vector<SampleGap> sample_gaps_of(const run::Run& run, const run::GpuSamples& samples);

}  // namespace assay::analysis
