// Finds the line of an instruction in a code object of Python 3.11 or later. Python's own function
// for this would crash on a code object that another thread has just freed.
#pragma once

#include "collector/python/layout.hpp"

namespace assay::collector::python {

// `offset` is in bytes. Returns 0 if the instruction has no line.
template <class Memory>
std::uint32_t line_at(const Layout& layout, Address code, std::int64_t offset, Memory& memory) {
  // Each entry starts with the only byte that has its top bit set, which holds its form and length.
  constexpr int kFirstOneLineForm = 10;
  constexpr int kFirstLongForm = 13;
  constexpr int kNoLocation = 15;
  constexpr std::size_t kLongestTable = 1 << 22;
  const Address table = memory.read(code + kLineTable);
  const Address end = table + kBytesContent + std::min(memory.read(table + kLength), kLongestTable);
  const auto byte_at = [&](Address at) { return memory.template read<std::uint8_t>(at); };
  std::int64_t line = memory.template read<std::int32_t>(code + layout.first_line);
  for (Address at = table + kBytesContent; at < end && offset >= 0; ++at) {
    const std::uint8_t first = byte_at(at);
    if (first < 0x80) continue;
    const int form = first >> 3 & 15;
    if (form >= kFirstLongForm && form != kNoLocation) {
      std::int64_t change = 0;
      for (int group = 0; group < 5; ++group) {
        const std::uint8_t part = byte_at(at + 1 + group);
        change |= std::int64_t{part & 63} << 6 * group;
        if (part < 64) break;
      }
      line += change % 2 == 1 ? -(change / 2) : change / 2;
    } else if (form >= kFirstOneLineForm && form != kNoLocation) {
      line += form - kFirstOneLineForm;
    }
    offset -= std::int64_t{2} * ((first & 7) + 1);
    if (offset < 0 && form == kNoLocation) return 0;
  }
  return static_cast<std::uint32_t>(std::max<std::int64_t>(line, 0));
}

}  // namespace assay::collector::python
