// Lists the matches of a pattern in a program.
#pragma once

#include <optional>
#include <vector>

#include "analysis/kernel/code_ledger.hpp"
#include "analysis/kernel/loop_choice.hpp"
#include "match/pattern.hpp"
#include "program/selection.hpp"

namespace assay::analysis {

struct ListedMatch {
  std::vector<std::uint32_t> offsets;
  std::map<std::string, std::string> registers;  // by variable
  std::size_t alternative = 0;
};

struct FunctionMatches {
  const binary::Function* function = nullptr;
  std::uint64_t count = 0;
  std::vector<ListedMatch> listed;
  std::map<std::uint32_t, std::string> texts;  // by offset
  std::string loops;                           // says which loops were searched, if not all code
  const code::InstructionSet* set = nullptr;   // which reads the texts
};

struct MatchReport {
  std::size_t functions_searched = 0;
  std::uint64_t count = 0;
  std::uint64_t listed = 0;
  std::vector<FunctionMatches> functions;  // those with a match
  std::string doubt;                       // why there may be more
  std::string stand_in;                    // an instruction that may do the same job uncounted
  std::optional<Finding> nearest_miss;     // if there is no match
  Account account;
};

// Searches the ledger's functions and what they call. Counts all matches, and lists `limit`.
// Raises where "no match" could be wrong. With `loop`, it looks only in those loops of each
// function, and raises if no function has one.
MatchReport find_matches(CodeLedger ledger, const match::Pattern& pattern, std::uint64_t limit,
                         const std::optional<LoopChoice>& loop = {});

// Searches like find_matches, to mark a listing. It makes no claim about what it does not find.
MatchReport mark_matches(const program::Program& program, const program::FunctionList& selected,
                         const match::Pattern& pattern, std::uint64_t limit,
                         const std::optional<LoopChoice>& loop = {});

}  // namespace assay::analysis
