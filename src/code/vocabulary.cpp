#include "code/vocabulary.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace assay::code {

constexpr std::string_view kOperandRow = "_";

Vocabulary::Vocabulary(const Rows& rows) {
  for (const auto& [opcode, words] : rows) {
    if (opcode == kOperandRow) {
      operand_words_ = words;
    } else {
      opcodes_.push_back(opcode);
      modifiers_.add(opcode, words);
    }
  }
}

bool Vocabulary::has_modifier(std::string_view opcode, std::string_view modifier) const {
  const std::string_view* row = modifiers_.find(opcode);
  return row != nullptr && base::has_item(*row, modifier);
}

std::vector<std::string_view> Vocabulary::opcodes() const {
  std::vector<std::string_view> names = opcodes_;
  std::ranges::sort(names);
  return names;
}

std::vector<std::string_view> Vocabulary::modifiers(std::string_view opcode) const {
  if (opcode == kOperandRow) return operand_words();
  const std::string_view* row = modifiers_.find(opcode);
  return row == nullptr ? std::vector<std::string_view>() : base::split(*row);
}

std::vector<std::string_view> Vocabulary::operand_words() const {
  return base::split(operand_words_);
}

}  // namespace assay::code
