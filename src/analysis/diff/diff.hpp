// Finds which kernels differ between two builds, and how.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/account.hpp"
#include "program/selection.hpp"

namespace assay::analysis {

// The first four values match those of code::Likeness.
enum class Change : std::uint8_t { kIdentical, kRenamed, kRescheduled, kChanged, kAdded, kRemoved };

constexpr std::array<std::string_view, 6> kChangeNames = {"identical", "renamed", "rescheduled",
                                                          "changed",   "added",   "removed"};

inline std::string_view name_of(Change change) {
  return kChangeNames.at(static_cast<std::size_t>(change));
}

// A quantity in both builds; none where a build lacks it.
struct Delta {
  std::string name;
  std::optional<double> old;
  std::optional<double> now;
};

struct DiffLine {
  struct Side {
    std::uint32_t offset = 0;
    std::string text;
  };

  std::optional<Side> old;
  std::optional<Side> now;
  bool differs = false;
  bool follows_gap = false;  // equal lines were left out before it
  std::optional<binary::SourceFrame> source;
};

// An access or a loop that costs more in the new build.
struct Setback {
  std::string_view kind;  // "access" or "loop"
  std::string text;
  std::uint32_t offset = 0;
  std::string file;  // empty without line information
  int line = 0;
  double old = 0;
  double now = 0;
};

struct FunctionDiff {
  const binary::Function* old = nullptr;
  const binary::Function* now = nullptr;
  Change change = Change::kIdentical;
  std::string reason;             // where the listing does not show it
  std::vector<Delta> quantities;  // all that are known, unless the function is identical
  std::vector<Delta> mix;         // the opcodes whose count differs, the largest difference first
  std::vector<DiffLine> lines;
  std::size_t lines_left_out = 0;
  std::vector<Setback> setbacks;

  [[nodiscard]] const binary::Function& function() const { return now != nullptr ? *now : *old; }
};

struct DiffOptions {
  program::Selection selection;
  std::uint64_t block_size = 256;      // for occupancy, unless the launch bounds are lower
  std::size_t most_lines = 0;          // of each aligned listing
  std::optional<binary::Shape> block;  // for the costs of accesses
};

struct DiffReport {
  std::vector<FunctionDiff> functions;  // by architecture, then name
  Account account;

  [[nodiscard]] std::size_t count(Change change) const;

  // The builds are the same if every function is identical, or has a change of one of these names.
  [[nodiscard]] Verdict verdict(const std::vector<std::string>& allowed) const;
};

// Compares two builds. Functions with equal bytes, references and constants are not disassembled.
DiffReport diff(program::Program& old, program::Program& now, const DiffOptions& options);

}  // namespace assay::analysis
