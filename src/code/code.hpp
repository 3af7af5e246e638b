// Holds the disassembled instructions of one function.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/attributes.hpp"
#include "binary/function.hpp"
#include "code/statement.hpp"

namespace assay::code {

class InstructionSet;
class RegisterScopes;

// The encoding of an instruction of up to 128 bits.
struct Word {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend bool operator==(const Word&, const Word&) = default;
};

struct Instruction {
  std::uint32_t offset = 0;
  std::string_view text;  // as the vendor's disassembler prints it, without a semicolon
  std::string_view opcode;
  std::optional<Word> encoding;  // some listings leave it out
};

// An instruction's place in its function.
using Index = std::uint32_t;

struct Code {
  const InstructionSet* set = nullptr;  // CodeBuilder fills it in
  binary::Architecture arch;
  std::optional<int> toolkit;
  std::vector<Instruction> instructions;
  std::vector<binary::Subroutine> subroutines;
  std::vector<binary::JumpTable> jump_tables;
  // The sorted offsets of all spills and reloads, or none if the compiler did not mark them.
  std::optional<std::vector<std::uint32_t>> spills;
  bool may_lack_spills = false;              // that list may have been cut short
  std::optional<binary::LaunchInfo> launch;  // none for a listing
  bool is_kernel = true;
  std::optional<binary::Resources> resources;  // not of SASS, whose spills have marks
  // AMD issues some instructions in pairs, which are one line of a listing. Each half is an
  // instruction here, and this sorted list holds the first of each pair.
  std::vector<Index> pairs;
  std::multimap<std::uint32_t, std::string> labels;       // by offset, where jumps name no offsets
  std::map<std::uint32_t, std::string> remarks;           // of the disassembler, by offset
  std::uint32_t entry_offset = 0;                         // as in binary::Function
  std::shared_ptr<const RegisterScopes> register_scopes;  // null unless the registers are virtual
  std::shared_ptr<const std::string> text_storage;

  [[nodiscard]] Index size() const { return static_cast<Index>(instructions.size()); }
  [[nodiscard]] std::optional<Index> index_at(std::int64_t offset) const;
  [[nodiscard]] Statement parse(Index instruction) const;

  // Returns the line of the listing that starts with this instruction, which is empty for the
  // second of a pair.
  [[nodiscard]] std::string_view line_at(Index instruction) const;

  // Returns the text with the disassembler's remark on it, for an excerpt.
  [[nodiscard]] std::string remarked_text(Index instruction) const;

  // Whether the compiler says that there is no stack. It never does of SASS, which has no
  // `resources` here.
  [[nodiscard]] bool lacks_stack() const { return resources && resources->stack_bytes == 0; }

  // Returns the first instruction whose opcode Assay does not know, if there is one.
  [[nodiscard]] std::optional<Index> first_unknown() const;
};

class CodeBuilder {
 public:
  CodeBuilder(const InstructionSet& set, std::size_t expected_instructions);

  void add(std::uint32_t offset, std::string_view text, std::optional<Word> encoding);
  Code finish() &&;

 private:
  const InstructionSet& set_;
  std::vector<Instruction> instructions_;
  std::vector<std::size_t> text_ends_;
  std::string text_;
};

}  // namespace assay::code
