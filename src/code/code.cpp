#include "code/code.hpp"

#include <algorithm>

#include "code/instruction_set.hpp"

namespace assay::code {

std::optional<Index> Code::index_at(std::int64_t offset) const {
  // Where all instructions have the size of a Word, no search is needed.
  const auto guess = static_cast<std::uint64_t>(offset) / sizeof(Word);
  if (guess > 0 && guess < instructions.size() && instructions[guess].offset == offset &&
      instructions[guess - 1].offset < offset)
    return static_cast<Index>(guess);
  const auto found = std::ranges::lower_bound(
      instructions, offset, {}, [](const Instruction& at) { return std::int64_t{at.offset}; });
  if (found == instructions.end() || found->offset != offset) return std::nullopt;
  return static_cast<Index>(found - instructions.begin());
}

Statement Code::parse(Index instruction) const { return set->parse_within(*this, instruction); }

// The texts of a pair are parts of their line, in either order.
std::string_view Code::line_at(Index instruction) const {
  if (instruction > 0 && std::ranges::binary_search(pairs, instruction - 1)) return {};
  const std::string_view own = instructions[instruction].text;
  if (!std::ranges::binary_search(pairs, instruction)) return own;
  const std::string_view other = instructions[instruction + 1].text;
  return {std::min(own.begin(), other.begin()), std::max(own.end(), other.end())};
}

std::string Code::remarked_text(Index instruction) const {
  const std::string text(instructions[instruction].text);
  const auto remark = remarks.find(instructions[instruction].offset);
  return remark == remarks.end() ? text : text + " // " + remark->second;
}

std::optional<Index> Code::first_unknown() const {
  const Vocabulary& known = set->vocabulary();
  for (Index index = 0; index < size(); ++index) {
    if (!known.has_opcode(instructions[index].opcode)) return index;
  }
  return std::nullopt;
}

CodeBuilder::CodeBuilder(const InstructionSet& set, std::size_t expected_instructions) : set_(set) {
  constexpr std::size_t kUsualTextSize = 36;
  instructions_.reserve(expected_instructions);
  text_ends_.reserve(expected_instructions);
  text_.reserve(expected_instructions * kUsualTextSize);
}

void CodeBuilder::add(std::uint32_t offset, std::string_view text, std::optional<Word> encoding) {
  instructions_.push_back({offset, {}, {}, encoding});
  text_ += text;
  text_ends_.push_back(text_.size());
}

Code CodeBuilder::finish() && {
  Code code = {&set_};
  code.text_storage = std::make_shared<const std::string>(std::move(text_));
  code.instructions = std::move(instructions_);
  const std::string_view text = *code.text_storage;
  std::size_t begin = 0;
  for (Index index = 0; index < code.size(); ++index) {
    Instruction& instruction = code.instructions[index];
    instruction.text = text.substr(begin, text_ends_[index] - begin);
    instruction.opcode = set_.opcode_of(instruction.text);
    begin = text_ends_[index];
  }
  return code;
}

}  // namespace assay::code
