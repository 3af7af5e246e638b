#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "binary/elf.hpp"

namespace assay::binary {

struct SourceFrame {
  std::string file;
  int line = 0;
  std::string inlined_function;  // mangled; empty in the outermost frame

  friend bool operator==(const SourceFrame&, const SourceFrame&) = default;
};

// Where an instruction comes from: the innermost frame first, then each place it was inlined at.
using SourceLocation = std::vector<SourceFrame>;

// The locations of one function. Each holds from its offset until the next.
using SourceMap = std::map<std::uint32_t, SourceLocation>;

// Empty where nothing is known.
SourceLocation location_at(const SourceMap& map, std::uint32_t offset);

// By code section. Empty for a cubin built without -lineinfo or -G.
std::map<std::size_t, SourceMap> read_line_table(const Elf& cubin);

}  // namespace assay::binary
