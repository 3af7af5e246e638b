// The part of a search that asks whether its stand-ins could change the count. It searches again
// with them, so that a stand-in in the wrong place raises no doubt.
#include <algorithm>

#include "match/dialect.hpp"
#include "match/search.hpp"

namespace assay::match {

Search::Search(const Search& strict, std::span<const Suspect* const> counted)
    : automaton_(strict.automaton_),
      flow_(strict.flow_),
      tests_(strict.tests_),
      candidates_(strict.candidates_),
      viable_(candidates_.size()),
      ways_are_exact_(!automaton_.has_choice() && !automaton_.has_not_at_an_end()) {
  for (const Suspect& suspect : strict.suspects_) {
    std::vector<Candidate>& candidates = candidates_[suspect.state];
    if (automaton_.states()[suspect.state].is_negated)
      candidates.erase(
          std::ranges::lower_bound(candidates, suspect.candidate.index, {}, &Candidate::index));
  }
  for (const Suspect* suspect : counted) candidates_[suspect->state].push_back(suspect->candidate);
  for (std::vector<Candidate>& candidates : candidates_) {
    std::ranges::sort(candidates, {}, &Candidate::index);
    for (const Candidate& candidate : candidates)
      ways_are_exact_ = ways_are_exact_ && candidate.captures.empty();
  }
  count_ways();
}

void Search::add_suspect(Suspect suspect) {
  if (automaton_.states()[suspect.state].is_negated) {
    if (suspect.needs_stack && !may_have_stack_)
      may_have_stack_ = dialect_for(*flow_.code().set).may_reach_a_stack(flow_.code());
    if (suspect.needs_stack && may_have_stack_ == false) return;
    candidates_[suspect.state].push_back(suspect.candidate);
  }
  suspects_.push_back(std::move(suspect));
}

std::string Search::describe(const Suspect& suspect) const {
  const code::Instruction& instruction = flow_.code().instructions[suspect.candidate.index];
  return fmt::format("'{}' at {:#x} may do the job of {}, as {}", instruction.text,
                     instruction.offset, automaton_.states()[suspect.state].matcher->text(),
                     suspect.how);
}

std::string Search::blocking_stand_in(std::uint64_t found) const {
  const auto is_forbidden = [&](const Suspect& suspect) {
    return automaton_.states()[suspect.state].is_negated;
  };
  const auto first = std::ranges::find_if(suspects_, is_forbidden);
  if (first == suspects_.end()) return {};
  const Suspect* blocking = nullptr;
  std::uint64_t matches = 0;
  Search(*this, {}).for_each([&](const Found& match) {
    const auto [from, to] = std::ranges::minmax(match.instructions);
    for (auto at = first; at != suspects_.end() && blocking == nullptr; ++at) {
      const bool is_between = at->candidate.index > from && at->candidate.index < to;
      if (is_forbidden(*at) && (is_between || automaton_.has_not_at_an_end())) blocking = &*at;
    }
    return ++matches <= found;
  });
  return matches > found && blocking != nullptr ? describe(*blocking) : "";
}

std::string Search::uncounted_stand_in(std::uint64_t found, bool has_stack) const {
  std::vector<const Suspect*> counted;
  for (const Suspect& suspect : suspects_) {
    if (!automaton_.states()[suspect.state].is_negated && (has_stack || !suspect.needs_stack))
      counted.push_back(&suspect);
  }
  if (counted.empty()) return {};
  const Search generous(*this, counted);
  if (generous.count(found + 1) <= found) return {};
  // The suspect to name is one that is part of a match, if the first few matches show one.
  constexpr int kMostVisited = 1000;
  const Suspect* named = counted.front();
  int visited = 0;
  generous.for_each([&](const Found& match) {
    const auto part = std::ranges::find_if(counted, [&](const Suspect* suspect) {
      return std::ranges::count(match.instructions, suspect->candidate.index) > 0;
    });
    if (part != counted.end()) named = *part;
    return part == counted.end() && ++visited < kMostVisited;
  });
  return describe(*named);
}

}  // namespace assay::match
