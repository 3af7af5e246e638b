#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "base/parallel.hpp"

namespace assay::analysis {

struct CheckResult {
  std::string name;
  std::uint32_t line = 0;
  std::size_t kernels = 0;
  std::size_t assertions_passed = 0;
  std::vector<Finding> problems;

  [[nodiscard]] Verdict verdict() const;
};

struct CheckReport {
  std::string file;
  std::vector<CheckResult> checks;

  [[nodiscard]] Verdict verdict() const;
  [[nodiscard]] std::size_t count(Verdict verdict) const;
};

// Never raises on bad input: even an unreadable check file is a result that cannot tell, so that
// a report written from it replaces any older, passing one.
CheckReport run_checks(const std::filesystem::path& check_file,
                       const base::Progress& progress = {});

}  // namespace assay::analysis
