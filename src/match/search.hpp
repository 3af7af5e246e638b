// Finds the matches of one pattern in one function. A match is a distinct tuple of instructions.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "code/flow.hpp"
#include "match/automaton.hpp"

namespace assay::match {

using Tuple = std::vector<code::Index>;

// An instruction that passes one state's test.
struct Candidate {
  code::Index index = 0;
  std::vector<Capture> captures;
  std::vector<code::RegisterSet> inlets;  // "->" must bring its value into each
  // How many ways lead from here to a whole match, if variables and loops are ignored.
  std::uint64_t ways = 0;
};

// An instruction that fails one state's test, but may do the same job.
struct Suspect {
  StateId state = 0;
  Candidate candidate;
  std::string_view how;
  bool needs_stack = false;
};

struct Found {
  const Tuple& instructions;
  std::span<const Capture> captures;
  std::size_t alternative;
};

class Search {
 public:
  static constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

  // Takes time linear in the code. Both arguments must outlive the search. Raises CannotTell if
  // the pattern has no meaning in the instruction set of the code. If `within` is not empty, it
  // says for each instruction whether the search sees it.
  Search(const Automaton& automaton, code::Flow& flow, std::vector<bool> within = {});

  // Visits the matches in the order of their first instructions, until `visit` returns false.
  // Raises if that takes unreasonably long.
  void for_each(const std::function<bool(const Found&)>& visit) const;

  // Returns the number of matches. If it must visit them to count them, it may stop at `enough`.
  [[nodiscard]] std::uint64_t count(std::uint64_t enough = kUnlimited) const;

  // Says for each state whether any instruction passes its test, in a loop or not.
  [[nodiscard]] const std::vector<bool>& parts_present() const { return parts_present_; }

  // Returns why the function may hold more matches than were found, or an empty text if it cannot.
  [[nodiscard]] std::string doubt() const;

  // Names the stand-in without which not() would let more than `found` matches through, if any.
  [[nodiscard]] std::string blocking_stand_in(std::uint64_t found) const;

  // Names a stand-in by which the code may do what the pattern asks more than `found` times, if
  // any. A generic address can be local only if the kernel has a stack.
  [[nodiscard]] std::string uncounted_stand_in(std::uint64_t found, bool has_stack) const;

  [[nodiscard]] bool sees(code::Index index) const { return within_.empty() || within_[index]; }
  [[nodiscard]] const Automaton& automaton() const { return automaton_; }
  [[nodiscard]] const StateTests& tests() const { return tests_; }
  [[nodiscard]] code::Flow& flow() const { return flow_; }
  [[nodiscard]] const std::vector<Candidate>& candidates(StateId state) const {
    return candidates_[state];
  }

  [[nodiscard]] Candidate candidate_from(const Subject& subject, const Outcome& outcome) const;

  // Whether `to` stands where the transition asks, seen from `from`.
  [[nodiscard]] bool is_linked(code::Index from, const Transition& transition, const Candidate& to,
                               std::span<const Capture> bindings) const;

  // Returns the first instruction between the two that not() forbids, if there is one.
  [[nodiscard]] std::optional<code::Index> forbidden_between(code::Index from,
                                                             const Transition& transition,
                                                             code::Index to,
                                                             std::span<const Capture> bindings,
                                                             bool bindings_are_final) const;

  // Returns an instruction that not() forbids before a match that starts at `index` in this state,
  // or after one that ends there.
  enum class Side : std::uint8_t { kBefore, kAfter };
  [[nodiscard]] std::optional<code::Index> forbidden_beside(
      const State& state, Side side, code::Index index, std::span<const Capture> bindings) const;

 private:
  class Walk;

  // Repeats the search `strict` with two changes: not() ignores suspects, and the suspects in
  // `counted` become candidates.
  Search(const Search& strict, std::span<const Suspect* const> counted);

  void find_candidates();
  void consider(StateId id, const Subject& subject);
  void add_suspect(Suspect suspect);
  [[nodiscard]] std::string describe(const Suspect& suspect) const;
  void count_ways();
  [[nodiscard]] std::uint64_t ways_from(StateId id, code::Index index,
                                        const std::vector<std::vector<std::uint64_t>>& ways_onward);
  // Visits the candidates that follow `from`, judging by the link alone, until `visit` returns
  // false.
  template <class Visit>
  bool for_each_follower(code::Index from, const Transition& transition,
                         const std::vector<Candidate>& among, const Visit& visit) const;
  [[nodiscard]] bool shares_scope(code::Index from, const Transition& transition,
                                  code::Index to) const;

  const Automaton& automaton_;
  code::Flow& flow_;
  const StateTests& tests_;
  std::vector<bool> within_;
  std::vector<std::vector<Candidate>> candidates_;  // by state, in code order
  std::vector<std::vector<Candidate>> viable_;      // candidates that lead to a whole match
  std::vector<Suspect> suspects_;                   // in code order
  std::vector<bool> parts_present_;
  std::optional<bool> may_have_stack_;
  std::string unknown_;  // a fact that the code does not show
  bool ways_are_exact_ = true;
};

// Whether the instruction can never run, because of its guard or because it is padding.
bool never_executes(const Subject& subject);

// Whether some path from a start to an end uses only the states marked present.
bool is_satisfiable(const Automaton& automaton, const std::vector<bool>& parts_present);

// Whether the code shows that `name` is real, by using it.
bool appears_in(const UnknownName& name, const code::Code& code);

}  // namespace assay::match
