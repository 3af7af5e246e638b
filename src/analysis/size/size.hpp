// Says where the bytes of a file's GPU code go, and which of them are there twice.
#pragma once

#include <string>
#include <vector>

#include "analysis/verdict/account.hpp"
#include "program/selection.hpp"

namespace assay::analysis {

enum class SizeView : std::uint8_t { kArch, kKernel, kTemplate, kSource, kFile };

constexpr auto kSizeViewNames =
    std::to_array<std::string_view>({"arch", "kernel", "template", "source", "file"});

SizeView size_view_named(std::string_view name);

struct SizeRow {
  std::string name;
  std::uint64_t bytes = 0;  // as stored
  std::uint64_t unpacked_bytes = 0;
  std::size_t functions = 0;  // different ones, however many architectures each is built for
  std::uint64_t old_bytes = 0;
};

// One function's machine code, which the file holds again for the same architecture.
struct Duplicate {
  std::string name;
  std::vector<std::string> other_names;
  std::vector<binary::Architecture> archs;
  std::size_t copies = 0;  // beyond the first, on all these architectures
  std::uint64_t bytes = 0;
};

struct SizeReport {
  SizeView view = SizeView::kArch;
  std::uint64_t bytes = 0;
  std::uint64_t unpacked_bytes = 0;
  std::optional<std::uint64_t> old_bytes;  // set if two builds are compared
  std::vector<SizeRow> rows;               // the largest first, or else the largest change
  bool is_estimate = false;  // the bytes of a compressed image were shared among its parts
  std::vector<Duplicate> duplicates;
  std::uint64_t duplicate_bytes = 0;
  Account account;
};

struct SizeRequest {
  program::Selection selection;
  SizeView view = SizeView::kArch;
  bool finds_duplicates = true;
};

// Measures these programs together. Raises unless each selected architecture and name is there.
SizeReport measure_size(const std::vector<const program::Program*>& programs,
                        const SizeRequest& request, const base::Progress& progress);

// Measures `now`, and adds what each row was in `old`. What is selected must be in one of them.
SizeReport compare_sizes(const program::Program& old, const program::Program& now,
                         const SizeRequest& request, const base::Progress& progress);

}  // namespace assay::analysis
