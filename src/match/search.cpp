#include "match/search.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace assay::match {

using sass::Index;

namespace {

std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) {
  return a > Search::kUnlimited - b ? Search::kUnlimited : a + b;
}

auto first_from(const std::vector<Candidate>& candidates, Index index) {
  return std::ranges::lower_bound(candidates, index, {}, &Candidate::index);
}

}  // namespace

// A depth-first walk over the viable candidates, with the variables bound so far.
class Search::Walk {
 public:
  using Visit = std::function<bool(const Tuple&, std::span<const Capture>)>;

  Walk(const Search& search, const Visit& visit) : search_(search), visit_(visit) {}

  void run() {
    std::vector<std::pair<const Candidate*, StateId>> starts;
    for (const StateId state : search_.automaton_.starts()) {
      for (const Candidate& candidate : search_.viable_[state])
        starts.emplace_back(&candidate, state);
    }
    std::ranges::stable_sort(starts, {}, [](const auto& start) { return start.first->index; });
    for (const auto& [candidate, state] : starts) {
      if (!seen_.empty() && seen_.begin()->front() != candidate->index) seen_.clear();
      if (!enter(state, *candidate)) return;
    }
  }

 private:
  bool bind(const Candidate& candidate) {
    return std::ranges::all_of(candidate.captures, [&](const Capture& capture) {
      const auto bound = std::ranges::find(bindings_, capture.variable, &Capture::variable);
      if (bound != bindings_.end()) return bound->reg == capture.reg;
      bindings_.push_back(capture);
      return true;
    });
  }

  // Returns false to stop the whole walk.
  bool enter(StateId id, const Candidate& candidate) {
    constexpr std::uint64_t kMostSteps = 200'000'000;
    constexpr std::size_t kMostRemembered = 2'000'000;
    if (++steps_ > kMostSteps || seen_.size() > kMostRemembered) {
      base::fail(
          "the pattern has too many partial matches; narrow it, or use ';' or '->' for '...'");
    }
    const std::size_t bound_before = bindings_.size();
    bool go_on = true;
    if (bind(candidate)) {
      tuple_.push_back(candidate.index);
      go_on = extend(search_.automaton_.states()[id], candidate.index);
      tuple_.pop_back();
    }
    bindings_.resize(bound_before);
    return go_on;
  }

  bool extend(const State& state, Index at) {
    const bool is_new_match =
        state.accepts && (!search_.automaton_.has_choice() || seen_.insert(tuple_).second);
    if (is_new_match && !visit_(tuple_, bindings_)) return false;
    return std::ranges::all_of(state.transitions, [&](const Transition& transition) {
      return search_.for_each_follower(
          at, transition, search_.viable_[transition.to], [&](const Candidate& next) {
            return !search_.shares_scope(at, transition, next.index) || enter(transition.to, next);
          });
    });
  }

  const Search& search_;
  const Visit& visit_;
  Tuple tuple_;
  std::vector<Capture> bindings_;
  std::set<Tuple> seen_;  // of the current first instruction
  std::uint64_t steps_ = 0;
};

template <class Visit>
bool Search::for_each_follower(Index from, const Transition& transition,
                               const std::vector<Candidate>& among, const Visit& visit) const {
  const auto visit_at = [&](Index index) {
    const auto found = first_from(among, index);
    return found == among.end() || found->index != index || visit(*found);
  };
  if (among.empty()) return true;
  if (transition.link == Link::kNext) return visit_at(from + 1);
  if (transition.link == Link::kFlow)
    return std::ranges::all_of(structure_.readers(from), visit_at);
  return std::all_of(first_from(among, from + 1), among.end(), visit);
}

Search::Search(const Automaton& automaton, sass::Structure& structure)
    : automaton_(automaton),
      structure_(structure),
      candidates_(automaton.states().size()),
      viable_(automaton.states().size()),
      parts_present_(automaton.states().size()),
      ways_are_exact_(!automaton.has_choice()) {
  find_candidates();
  count_ways();
}

void Search::find_candidates() {
  const sass::Code& code = structure_.code();
  for (Index index = 0; index < code.size(); ++index) {
    const std::vector<StateId>& states = automaton_.states_for(code.instructions[index].opcode);
    if (states.empty()) continue;
    const sass::Statement statement = code.instructions[index].parse();
    for (const StateId id : states) {
      const State& state = automaton_.states()[id];
      Outcome outcome;
      state.matcher->test(statement, outcome);
      if (!outcome.matched()) continue;
      parts_present_[id] = true;
      if (state.loop_depth > 0 && structure_.shared_loop_depth(index, index) < state.loop_depth)
        continue;
      ways_are_exact_ = ways_are_exact_ && outcome.captures().empty();
      candidates_[id].push_back({index, outcome.captures()});
    }
  }
}

void Search::count_ways() {
  // For "...": the ways from each viable candidate or any after it.
  std::vector<std::vector<std::uint64_t>> ways_onward(viable_.size());
  for (StateId id = viable_.size(); id-- > 0;) {
    const State& state = automaton_.states()[id];
    for (Candidate candidate : candidates_[id]) {
      candidate.ways = state.accepts ? 1 : 0;
      for (const Transition& transition : state.transitions) {
        const std::vector<Candidate>& followers = viable_[transition.to];
        ways_are_exact_ = ways_are_exact_ && transition.shared_loop_depth == 0;
        if (transition.link == Link::kLater) {
          const auto first = first_from(followers, candidate.index + 1) - followers.begin();
          candidate.ways = saturating_add(candidate.ways, ways_onward[transition.to][first]);
          continue;
        }
        for_each_follower(candidate.index, transition, followers, [&](const Candidate& next) {
          candidate.ways = saturating_add(candidate.ways, next.ways);
          return true;
        });
      }
      if (candidate.ways > 0) viable_[id].push_back(std::move(candidate));
    }
    std::vector<std::uint64_t>& onward = ways_onward[id];
    onward.resize(viable_[id].size() + 1);
    for (std::size_t at = viable_[id].size(); at-- > 0;) {
      onward[at] = saturating_add(onward[at + 1], viable_[id][at].ways);
    }
  }
}

bool Search::shares_scope(Index from, const Transition& transition, Index to) const {
  return transition.shared_loop_depth == 0 ||
         structure_.shared_loop_depth(from, to) >= transition.shared_loop_depth;
}

bool Search::is_linked(Index from, const Transition& transition, Index to) const {
  bool linked = false;
  for_each_follower(from, transition, {Candidate{to}},
                    [&](const Candidate&) { return linked = true; });
  return linked && shares_scope(from, transition, to);
}

void Search::for_each(const Walk::Visit& visit) const { Walk(*this, visit).run(); }

std::uint64_t Search::count(std::uint64_t enough) const {
  std::uint64_t total = 0;
  if (!ways_are_exact_) {
    for_each([&](const Tuple&, std::span<const Capture>) { return ++total < enough; });
    return total;
  }
  for (const StateId start : automaton_.starts()) {
    for (const Candidate& candidate : viable_[start]) total = saturating_add(total, candidate.ways);
  }
  if (total == kUnlimited && enough == kUnlimited)
    base::fail("there are too many matches to count");
  return total == kUnlimited ? enough : total;
}

std::string Search::doubt() const {
  const bool flows = automaton_.uses(Link::kFlow);
  if (!(flows || automaton_.uses_loops()) || !is_satisfiable(automaton_, parts_present_)) return {};
  const auto describe = [&](Index index, std::string_view trouble) {
    const sass::Instruction& instruction = structure_.code().instructions[index];
    return fmt::format("{} '{}' at {:#x} are not known", trouble, instruction.text,
                       instruction.offset);
  };
  const std::vector<Index>& unresolved = structure_.graph().unresolved;
  if (!unresolved.empty()) return describe(unresolved.front(), "the targets of");
  const auto unmodelled = flows ? structure_.data_flow().first_unmodelled() : std::nullopt;
  return unmodelled ? describe(*unmodelled, "the registers used by") : "";
}

bool is_satisfiable(const Automaton& automaton, const std::vector<bool>& parts_present) {
  std::vector<bool> reached(parts_present.size());
  for (const StateId start : automaton.starts()) reached[start] = true;
  for (StateId id = 0; id < reached.size(); ++id) {
    if (!reached[id] || !parts_present[id]) continue;
    if (automaton.states()[id].accepts) return true;
    for (const Transition& transition : automaton.states()[id].transitions)
      reached[transition.to] = true;
  }
  return false;
}

bool appears_in(const UnknownName& name, const sass::Code& code) {
  return std::ranges::any_of(code.instructions, [&](const sass::Instruction& instruction) {
    const bool any_opcode = name.opcode.empty() || name.opcode == "_";
    if (!any_opcode && instruction.opcode != name.opcode) return false;
    if (!base::contains(instruction.text, name.word)) return false;
    const sass::Statement statement = instruction.parse();
    if (!name.opcode.empty()) return name.word.empty() || statement.has(name.word);
    return std::ranges::any_of(statement.operands, [&](const sass::Operand& operand) {
      return (operand.name == name.word && !operand.as_register()) || operand.has(name.word) ||
             (operand.base && operand.base->has(name.word));
    });
  });
}

}  // namespace assay::match
