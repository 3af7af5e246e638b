// Provides a lookup table that is keyed by opcode.
#pragma once

#include <cstring>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace assay::code {

// Searches ask about every instruction, so an opcode is looked up as a number made of its letters.
// That takes a third of the time that std::unordered_map needs.
template <class Value>
class OpcodeMap {
 public:
  OpcodeMap() = default;

  // Each row gives one value to several opcodes: {"FADD FMUL", value}.
  OpcodeMap(std::initializer_list<std::pair<std::string_view, Value>> rows) {
    for (const auto& [opcodes, value] : rows) {
      for (const std::string_view opcode : base::split(opcodes)) add(opcode, value);
    }
  }

  // Does nothing if the opcode has a value already.
  void add(std::string_view opcode, Value value) {
    if (find(opcode) != nullptr) return;
    entries_.push_back({number_of(opcode), opcode, std::move(value)});
    const bool grows = entries_.size() * 4 > slots_.size();
    if (grows) slots_.assign(slots_.size() * 4, 0);
    for (std::size_t at = grows ? 0 : entries_.size() - 1; at < entries_.size(); ++at)
      slots_[slot_of(entries_[at].opcode)] = static_cast<std::uint32_t>(at + 1);
  }

  [[nodiscard]] const Value* find(std::string_view opcode) const {
    const std::uint32_t entry = slots_[slot_of(opcode)];
    return entry == 0 ? nullptr : &entries_[entry - 1].value;
  }

 private:
  struct Entry {
    std::uint64_t number;
    std::string_view opcode;
    Value value;
  };

  // Opcodes of one length, if that is at most 8, have different numbers.
  static std::uint64_t number_of(std::string_view opcode) {
    const auto letters = [&](std::size_t at, std::size_t count) {
      std::uint32_t packed = 0;
      std::memcpy(&packed, &opcode[at], count);
      return std::uint64_t{packed};
    };
    const std::size_t size = opcode.size();
    if (size == 0) return 0;
    if (size < 4) return letters(0, 1) | letters(size / 2, 1) << 8 | letters(size - 1, 1) << 16;
    const std::uint64_t ends = letters(0, 4) | letters(size - 4, 4) << 32;
    return size <= 8 ? ends : ends + size + (letters(size / 2 - 2, 4) << 16);
  }

  // Returns the opcode's slot, or the empty one that it would take.
  [[nodiscard]] std::size_t slot_of(std::string_view opcode) const {
    const std::uint64_t number = number_of(opcode);
    for (std::size_t next = number * 0x9e3779b97f4a7c15 >> 48;; ++next) {
      const std::size_t slot = next & (slots_.size() - 1);
      if (slots_[slot] == 0) return slot;
      const Entry& entry = entries_[slots_[slot] - 1];
      if (entry.number == number && entry.opcode.size() == opcode.size() &&
          (opcode.size() <= 8 || entry.opcode == opcode))
        return slot;
    }
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_ = {0};  // one more than an index into entries_; 0 is empty
};

}  // namespace assay::code
