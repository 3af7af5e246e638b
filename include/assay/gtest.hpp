/// GoogleTest matchers for assay::Kernel. Each must hold for every variant of the kernel:
///
///     EXPECT_THAT(binary.kernel("saxpy"), assay::Contains("load(global, bits=128)"));
///
/// What cannot be told throws, so that it fails the test under any combination of matchers.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <ostream>
#include <string>
#include <utility>

#include "assay/assay.hpp"

namespace assay {

inline void PrintTo(const Kernel& kernel, std::ostream* out) { *out << kernel.description(); }

class KernelMatcher {
 public:
  using is_gtest_matcher = void;
  using Check = std::function<Result(const Kernel&)>;

  KernelMatcher(std::string claim, Check check)
      : claim_(std::move(claim)), check_(std::move(check)) {}

  bool MatchAndExplain(const Kernel& kernel, std::ostream* explanation) const {
    const Result result = check_(kernel);
    if (negated_ ? result.passed == 0 : result.failed == 0) return true;
    if (explanation == nullptr) return false;
    if (negated_) {
      *explanation << "of which " << result.passed << " of " << result.passed + result.failed
                   << " variants do";
    } else {
      *explanation << "where\n" << result.explanation;
    }
    return false;
  }

  void DescribeTo(std::ostream* out) const { *out << (negated_ ? "no variant " : "") << claim_; }
  void DescribeNegationTo(std::ostream* out) const {
    *out << (negated_ ? "some variant " : "not every variant ") << claim_;
  }

  /// Holds if this matcher fails for every variant.
  [[nodiscard]] KernelMatcher negated() const {
    KernelMatcher opposite = *this;
    opposite.negated_ = !negated_;
    return opposite;
  }

 private:
  std::string claim_;
  Check check_;
  bool negated_ = false;
};

/// `bound` is as in a check file: "2", ">= 2", "<= 4", "2..4".
inline KernelMatcher Count(const Pattern& pattern, const std::string& bound) {
  return {"has " + bound + " of " + pattern.text(),
          [=](const Kernel& kernel) { return kernel.check_count(pattern, bound); }};
}

inline KernelMatcher Count(const Pattern& pattern, int count) {
  return Count(pattern, std::to_string(count));
}

inline KernelMatcher Contains(const Pattern& pattern) {
  return {"contains " + pattern.text(),
          [=](const Kernel& kernel) { return kernel.check_count(pattern, ">= 1"); }};
}

/// These win over testing::Contains, so that both namespaces can be open.
inline KernelMatcher Contains(const char* pattern) { return Contains(Pattern(pattern)); }
inline KernelMatcher Contains(const std::string& pattern) { return Contains(Pattern(pattern)); }

inline KernelMatcher Lacks(const Pattern& pattern) {
  return {"lacks " + pattern.text(),
          [=](const Kernel& kernel) { return kernel.check_count(pattern, "0"); }};
}

/// Has("registers", "<= 32"), with any quantity of the check file but the occupancy.
inline KernelMatcher Has(const std::string& quantity, const std::string& bound) {
  return {"has " + quantity + " " + bound,
          [=](const Kernel& kernel) { return kernel.check_quantity(quantity, bound); }};
}

inline KernelMatcher Has(const std::string& quantity, int value) {
  return Has(quantity, std::to_string(value));
}

/// GoogleTest's own Not would pass as soon as one variant fails, hiding the others.
inline KernelMatcher Not(const KernelMatcher& matcher) { return matcher.negated(); }

}  // namespace assay

namespace testing {
using assay::Not;
}
