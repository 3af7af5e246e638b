// Holds the size of the GPU code in some files to a bound.
#pragma once

#include "analysis/size/size.hpp"
#include "analysis/verdict/bound.hpp"

namespace assay::analysis {

struct SizeAssertion {
  // `written` is a bound whose numbers may have units, as in "<= 1.5 MiB".
  SizeAssertion(std::string_view written, program::Selection selected, std::uint32_t at_line);

  std::string text;
  Bound bound;
  program::Selection selection;
  std::uint32_t line = 0;
};

Finding judge(const SizeAssertion& assertion, const SizeReport& size);

// Says what was counted, and how much of the files' GPU bytes each key of the selection left out.
std::string describe_count(const SizeAssertion& assertion, const SizeReport& size,
                           const std::vector<const program::Program*>& programs);

}  // namespace assay::analysis
