// Lists the names that a disassembler can print, on any architecture of its instruction set.
#pragma once

#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "code/opcode_map.hpp"

namespace assay::code {

class Vocabulary {
 public:
  using Rows = std::unordered_map<std::string_view, std::string_view>;

  // Each row is an opcode with its space-separated modifiers. The row "_" holds the words that
  // appear within operands.
  explicit Vocabulary(const Rows& rows);
  Vocabulary(std::initializer_list<Rows::value_type> rows) : Vocabulary(Rows(rows)) {}

  [[nodiscard]] bool has_opcode(std::string_view opcode) const {
    return modifiers_.find(opcode) != nullptr;
  }
  [[nodiscard]] bool has_modifier(std::string_view opcode, std::string_view modifier) const;

  // Returns the opcodes, sorted.
  [[nodiscard]] std::vector<std::string_view> opcodes() const;

  // For "_", this returns the operand words.
  [[nodiscard]] std::vector<std::string_view> modifiers(std::string_view opcode) const;
  [[nodiscard]] std::vector<std::string_view> operand_words() const;

 private:
  std::vector<std::string_view> opcodes_;
  OpcodeMap<std::string_view> modifiers_;
  std::string_view operand_words_;
};

}  // namespace assay::code
