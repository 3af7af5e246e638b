#pragma once

#include <stdexcept>

namespace assay {

/// Bad input, a missing tool, or a question that cannot be answered. The text names the cause.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace assay
