#pragma once

#include <stdexcept>

#include "assay/export.hpp"

namespace assay {

/// Bad input, a missing tool, or a question that cannot be answered. The text names the cause.
class ASSAY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace assay
