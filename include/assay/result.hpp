#pragma once

#include <cstddef>
#include <string>

namespace assay {

/// How an assertion fared on each variant of a kernel, or each instance of a range.
struct Result {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::string explanation;  ///< of the failures

  explicit operator bool() const { return failed == 0; }
};

}  // namespace assay
