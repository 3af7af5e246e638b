// Finds the CPython of this process, and says where it keeps its frames.
#pragma once

#include <string_view>

#include "collector/stacks/safe_memory.hpp"
#include "collector/utf8.hpp"

namespace assay::collector::python {

// Offsets in PyThreadState, _PyCFrame, _PyInterpreterFrame, PyCodeObject and strings. They hold
// for all releases of one minor version.
struct Layout {
  std::string_view version;
  Address c_frame;  // of the thread; 0 where the thread holds its frame itself
  Address frame;
  Address code;
  Address previous;
  Address owner;  // 0 where entry frames are flagged instead
  Address locals;
  Address first_line;
  Address first_instruction;
  Address ascii_text;
  Address wide_text;
};

// These offsets are the same in every version.
constexpr Address kType = 8;
constexpr Address kLength = 16;
constexpr Address kTypeName = 24;
constexpr Address kTextState = 32;
constexpr Address kBytesContent = 32;
constexpr Address kInstruction = 56;
constexpr Address kFileName = 112;
constexpr Address kQualifiedName = 128;
constexpr Address kLineTable = 136;

constexpr Address kReferenceTag = 3;  // the low bits of a frame's references, from 3.14 on
constexpr std::uint8_t kFirstNativeOwner = 3;

struct Interpreter {
  const Layout* layout = nullptr;  // null if there is no Python, or its frames cannot be read
  std::string_view unknown_version;
  Address (*thread_state)() = nullptr;
  int (*line_of)(Address code, int offset) = nullptr;
  Address code_type = 0;

  static Interpreter find();
};

// Appends a string of Python's as UTF-8. Returns false if `text` is not such a string.
template <class Text, class Memory>
bool append_text(Text& bytes, const Layout& layout, Address text, Memory& memory) {
  constexpr std::size_t kLongest = 4096;
  const auto state = memory.template read<std::uint8_t>(text + kTextState);
  const std::size_t width = state >> 2 & 7;
  const bool is_compact = (state & 0x20) != 0;
  const bool is_ascii = (state & 0x40) != 0;
  const std::size_t length = memory.read(text + kLength);
  if (!is_compact || (width != 1 && width != 2 && width != 4) || length > kLongest) return false;
  const Address first = text + (is_ascii ? layout.ascii_text : layout.wide_text);
  for (Address at = first; at < first + length * width; at += width) {
    std::uint32_t point = memory.template read<std::uint8_t>(at);
    if (width == 2) point = memory.template read<std::uint16_t>(at);
    if (width == 4) point = memory.template read<std::uint32_t>(at);
    if (point == 0) return false;  // which is also what unreadable memory gives
    append_utf8(bytes, point);
  }
  return true;
}

}  // namespace assay::collector::python
