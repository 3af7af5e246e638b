#include "match/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/stop.hpp"

#include "match/access_waste.hpp"

namespace assay::match {

using code::Index;

namespace {

std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) {
  return a > Search::kUnlimited - b ? Search::kUnlimited : a + b;
}

auto first_from(const std::vector<Candidate>& candidates, Index index) {
  return std::ranges::lower_bound(candidates, index, {}, &Candidate::index);
}

// Returns the viable candidates of a state. Where all of them are viable, no copy of them is kept.
const std::vector<Candidate>& viable_of(const std::vector<Candidate>& all,
                                        const std::vector<Candidate>& copied) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): both are members of the search
  return copied.empty() && !all.empty() && all.front().ways > 0 ? all : copied;
}

}  // namespace

// A depth-first walk over the viable candidates, with the variables bound so far.
class Search::Walk {
 public:
  using Visit = std::function<bool(const Found&)>;

  Walk(const Search& search, const Visit& visit) : search_(search), visit_(visit) {}

  void run() {
    std::vector<std::pair<const Candidate*, StateId>> starts;
    for (const StateId state : search_.automaton_.starts()) {
      for (const Candidate& candidate : viable(state)) starts.emplace_back(&candidate, state);
    }
    std::ranges::stable_sort(starts, {}, [](const auto& start) { return start.first->index; });
    Index first = 0;
    for (const auto& [candidate, state] : starts) {
      if (std::exchange(first, candidate->index) != candidate->index) {
        seen_.clear();
        walked_.clear();
        walked_bytes_ = 0;
      }
      start_ = &search_.automaton_.states()[state];
      if (!enter(state, *candidate, nullptr)) return;
    }
  }

 private:
  // All that decides what the walk finds from a point on.
  struct Position {
    StateId state = 0;
    const State* guarded_start = nullptr;  // null unless not() stands before it
    Tuple tuple;
    std::vector<Capture> bindings;
    std::vector<std::pair<std::size_t, StateId>> negations;  // by step

    auto operator<=>(const Position&) const = default;
  };

  [[nodiscard]] const std::vector<Candidate>& viable(StateId id) const {
    return viable_of(search_.candidates_[id], search_.viable_[id]);
  }

  // Nested repeats can divide the same instructions in exponentially many ways.
  bool has_been_at(StateId id) {
    constexpr std::size_t kMostBytes = std::size_t{32} << 20U;
    const State& state = search_.automaton_.states()[id];
    if (state.transitions_in < 2 || state.transitions.empty() || walked_bytes_ > kMostBytes)
      return false;
    Position here = {id, start_->absent_before.empty() ? nullptr : start_, tuple_, bindings_};
    for (std::size_t step = 1; step < arrivals_.size(); ++step) {
      for (const StateId absent : arrivals_[step]->absent_between)
        here.negations.emplace_back(step, absent);
    }
    const std::size_t bytes = sizeof here + std::span(here.tuple).size_bytes() +
                              std::span(here.bindings).size_bytes() +
                              std::span(here.negations).size_bytes();
    if (!walked_.insert(std::move(here)).second) return true;
    walked_bytes_ += bytes;
    return false;
  }

  bool bind(const Candidate& candidate) {
    return std::ranges::all_of(candidate.captures, [&](const Capture& capture) {
      const auto bound = std::ranges::find(bindings_, capture.variable, &Capture::variable);
      if (bound != bindings_.end()) return bound->reg == capture.reg;
      bindings_.push_back(capture);
      return true;
    });
  }

  // Returns false to stop the whole walk.
  bool enter(StateId id, const Candidate& candidate, const Transition* arrival) {
    constexpr std::size_t kLongest = 1000;
    constexpr std::uint64_t kMostSteps = 200'000'000;
    constexpr std::size_t kMostRemembered = 500'000;
    if (++steps_ > kMostSteps || seen_.size() > kMostRemembered || tuple_.size() == kLongest) {
      base::fail(
          "the pattern has too many partial matches; narrow it, or use ';' or '->' for '...'");
    }
    if (steps_ % 4096 == 0) base::stop_if_asked();
    const std::size_t bound_before = bindings_.size();
    bool go_on = true;
    if (bind(candidate) && (arrival == nullptr ||
                            (search_.shares_scope(tuple_.back(), *arrival, candidate.index) &&
                             is_clear_between(tuple_.back(), *arrival, candidate.index, false)))) {
      arrivals_.push_back(arrival);
      tuple_.push_back(candidate.index);
      go_on = has_been_at(id) || extend(search_.automaton_.states()[id], candidate.index);
      tuple_.pop_back();
      arrivals_.pop_back();
    }
    bindings_.resize(bound_before);
    return go_on;
  }

  [[nodiscard]] bool is_clear_between(Index from, const Transition& transition, Index to,
                                      bool bindings_are_final) const {
    return transition.absent_between.empty() ||
           !search_.forbidden_between(from, transition, to, bindings_, bindings_are_final);
  }

  // A variable within not() may have been bound only by a later step.
  [[nodiscard]] bool stays_clear(const State& last) const {
    for (std::size_t step = 1; step < tuple_.size(); ++step) {
      if (!is_clear_between(tuple_[step - 1], *arrivals_[step], tuple_[step], true)) return false;
    }
    return !search_.automaton_.has_not_at_an_end() ||
           (!search_.forbidden_beside(*start_, Side::kBefore, tuple_.front(), bindings_) &&
            !search_.forbidden_beside(last, Side::kAfter, tuple_.back(), bindings_));
  }

  bool extend(const State& state, Index at) {
    const bool is_new_match = state.accepts && stays_clear(state) &&
                              (!search_.automaton_.has_choice() || seen_.insert(tuple_).second);
    if (is_new_match && !visit_({tuple_, bindings_, start_->alternative})) return false;
    return std::ranges::all_of(state.transitions, [&](const Transition& transition) {
      return search_.for_each_follower(
          at, transition, viable(transition.to),
          [&](const Candidate& next) { return enter(transition.to, next, &transition); });
    });
  }

  const Search& search_;
  const Visit& visit_;
  Tuple tuple_;
  std::vector<const Transition*> arrivals_;
  std::vector<Capture> bindings_;
  // These three members are reset whenever the walk moves on to another first instruction.
  std::set<Tuple> seen_;
  std::set<Position> walked_;
  std::size_t walked_bytes_ = 0;
  const State* start_ = nullptr;
  std::uint64_t steps_ = 0;
};

template <class Visit>
bool Search::for_each_follower(Index from, const Transition& transition,
                               const std::vector<Candidate>& among, const Visit& visit) const {
  const auto visit_between = [&](Index begin, Index end) {
    return std::all_of(first_from(among, begin), first_from(among, end), visit);
  };
  if (among.empty()) return true;
  if (transition.link == Link::kNext) return visit_between(from + 1, from + 2);
  if (transition.link == Link::kLater) return visit_between(from + 1, flow_.code().size());
  if (transition.link == Link::kFlow) {
    return std::ranges::all_of(flow_.readers(from), [&](const code::Reader& reader) {
      const auto found = first_from(among, reader.index);
      const auto is_fed = [&](const code::RegisterSet& inlet) {
        return (inlet & reader.through).any();
      };
      const bool follows = found != among.end() && found->index == reader.index &&
                           std::ranges::all_of(found->inlets, is_fed);
      return !follows || visit(*found);
    });
  }
  const code::FlowGraph& graph = flow_.graph();
  const auto block = graph.block_of(from);
  if (!block) return true;
  std::set<code::BlockId> successors;
  for (const code::Edge& edge : graph.blocks[*block].edges) successors.insert(edge.to);
  return std::ranges::all_of(successors, [&](code::BlockId id) {
    return visit_between(graph.blocks[id].first, graph.blocks[id].end);
  });
}

Search::Search(const Automaton& automaton, code::Flow& flow, std::vector<bool> within)
    : automaton_(automaton),
      flow_(flow),
      tests_(automaton.tests_for(*flow.code().set)),
      within_(std::move(within)),
      candidates_(automaton.states().size()),
      viable_(automaton.states().size()),
      parts_present_(automaton.states().size()),
      ways_are_exact_(!automaton.has_choice() && !automaton.has_not_at_an_end()) {
  find_candidates();
  count_ways();
}

Candidate Search::candidate_from(const Subject& subject, const Outcome& outcome) const {
  Candidate candidate = {subject.index, outcome.captures()};
  for (const Outcome::Inlet& inlet : outcome.inlets()) {
    code::RegisterSet& registers = candidate.inlets.emplace_back();
    for (const code::Access& access : flow_.code().set->accesses_of(
             flow_.code().instructions[subject.index], subject.statement)) {
      if (!access.is_write && access.operand != code::Access::kImplicit &&
          std::ranges::count(inlet, &subject.statement.operands[access.operand]) > 0)
        registers.set(access.slot);
    }
  }
  return candidate;
}

void Search::find_candidates() {
  const code::Code& code = flow_.code();
  for (Index index = 0; index < code.size(); ++index) {
    const code::Instruction& instruction = code.instructions[index];
    const std::vector<StateId>& states = tests_.states_for(instruction.opcode);
    if (states.empty() || !sees(index)) continue;
    const code::Statement statement = code.parse(index);
    const Subject subject = {statement, flow_, index};
    for (const StateId id : states) consider(id, subject);
  }
}

void Search::consider(StateId id, const Subject& subject) {
  const State& state = automaton_.states()[id];
  const InstructionMatcher& matcher = tests_.of(id);
  Outcome outcome;
  matcher.test(subject, outcome);
  std::optional<StandIn> stand_in;
  if (!outcome.might_match()) stand_in = matcher.stand_in(subject);
  if (!outcome.might_match() && !stand_in) return;
  if (!matcher.accepts_dead_code()) {
    // ";" is about the listing, so `EXIT ; BRA` may name the padding that follows.
    const bool names_padding =
        state.only_follows && flow_.reach(subject.index) == code::Reach::kPadding;
    if (never_executes(subject) && !names_padding) return;
    if (outcome.matched() && flow_.reach(subject.index) == code::Reach::kUnreached)
      stand_in = {outcome, "code that no known path reaches"};
  }
  if (!stand_in || !stand_in->needs_stack) parts_present_[id] = true;
  if (state.loop_depth > 0 &&
      flow_.shared_loop_depth(subject.index, subject.index) < state.loop_depth)
    return;
  if (stand_in) {
    add_suspect(
        {id, candidate_from(subject, stand_in->outcome), stand_in->how, stand_in->needs_stack});
    return;
  }
  if (!outcome.unknown_fact().empty() && unknown_.empty())
    unknown_ = doubt_about_fact(flow_, subject.index, outcome.unknown_fact());
  // An instruction that may be the one that not() forbids counts as forbidden, and leaves a doubt.
  if (!outcome.matched() && !(state.is_negated && !outcome.unknown_fact().empty())) return;
  ways_are_exact_ = ways_are_exact_ && outcome.captures().empty();
  candidates_[id].push_back(candidate_from(subject, outcome));
}

std::uint64_t Search::ways_from(StateId id, Index index,
                                const std::vector<std::vector<std::uint64_t>>& ways_onward) {
  const State& state = automaton_.states()[id];
  std::uint64_t ways = state.accepts ? 1 : 0;
  for (const Transition& transition : state.transitions) {
    const auto& followers = viable_of(candidates_[transition.to], viable_[transition.to]);
    ways_are_exact_ = ways_are_exact_ && transition.is_plain();
    if (transition.to <= id) {
      ways = saturating_add(ways, 1);  // a repetition, which only the walk can settle
    } else if (transition.link == Link::kLater) {
      const auto first = first_from(followers, index + 1) - followers.begin();
      ways = saturating_add(ways, ways_onward[transition.to][first]);
    } else {
      for_each_follower(index, transition, followers, [&](const Candidate& next) {
        ways = saturating_add(ways, next.ways);
        return true;
      });
    }
  }
  return ways;
}

void Search::count_ways() {
  // For "...", this counts the ways from each viable candidate and all the candidates after it.
  std::vector<std::vector<std::uint64_t>> ways_onward(viable_.size());
  for (StateId id = viable_.size(); id-- > 0;) {
    std::vector<Candidate>& all = candidates_[id];
    for (Candidate& candidate : all) candidate.ways = ways_from(id, candidate.index, ways_onward);
    if (!std::ranges::all_of(all, &Candidate::ways))
      std::ranges::copy_if(all, std::back_inserter(viable_[id]), &Candidate::ways);
    const std::vector<Candidate>& viable = viable_of(all, viable_[id]);
    std::vector<std::uint64_t>& onward = ways_onward[id];
    onward.resize(viable.size() + 1);
    for (std::size_t at = viable.size(); at-- > 0;)
      onward[at] = saturating_add(onward[at + 1], viable[at].ways);
  }
}

bool Search::shares_scope(Index from, const Transition& transition, Index to) const {
  const auto [loop_depth, same_block] = transition.enclosure;
  if (loop_depth > 0 && flow_.shared_loop_depth(from, to) < loop_depth) return false;
  if (!same_block) return true;
  const code::FlowGraph& graph = flow_.graph();
  if (graph.block_of(from) != graph.block_of(to)) return false;
  if (!graph.unresolved.empty())
    base::fail<CannotTell>("a jump's targets are not known, so neither are the blocks");
  return true;
}

std::optional<Index> Search::forbidden_between(Index from, const Transition& transition, Index to,
                                               std::span<const Capture> bindings,
                                               bool bindings_are_final) const {
  const auto agrees = [&](const Capture& capture) {
    const auto bound = std::ranges::find(bindings, capture.variable, &Capture::variable);
    return bound == bindings.end() ? bindings_are_final : bound->reg == capture.reg;
  };
  for (const StateId id : transition.absent_between) {
    const auto end = first_from(candidates_[id], std::max(to, from + 1));
    const auto found = std::find_if(
        first_from(candidates_[id], from + 1), end,
        [&](const Candidate& between) { return std::ranges::all_of(between.captures, agrees); });
    if (found != end) return found->index;
  }
  return std::nullopt;
}

std::optional<Index> Search::forbidden_beside(const State& state, Side side, Index index,
                                              std::span<const Capture> bindings) const {
  const auto agrees = [&](const Capture& capture) {
    const auto bound = std::ranges::find(bindings, capture.variable, &Capture::variable);
    return bound == bindings.end() || bound->reg == capture.reg;
  };
  const bool is_before = side == Side::kBefore;
  for (const Transition& margin : is_before ? state.absent_before : state.absent_after) {
    const Index reach = margin.link == Link::kNext ? 1 : flow_.code().size();
    const Index begin = is_before ? index - std::min(index, reach) : index + 1;
    const Index end = is_before ? index : index + 1 + reach;
    for (const StateId id : margin.absent_between) {
      const auto last = first_from(candidates_[id], end);
      const auto found =
          std::find_if(first_from(candidates_[id], begin), last, [&](const Candidate& other) {
            return std::ranges::all_of(other.captures, agrees) &&
                   shares_scope(index, margin, other.index);
          });
      if (found != last) return found->index;
    }
  }
  return std::nullopt;
}

bool Search::is_linked(Index from, const Transition& transition, const Candidate& to,
                       std::span<const Capture> bindings) const {
  const bool follows =
      !for_each_follower(from, transition, {to}, [](const Candidate&) { return false; });
  return follows && shares_scope(from, transition, to.index) &&
         !forbidden_between(from, transition, to.index, bindings, true);
}

void Search::for_each(const Walk::Visit& visit) const { Walk(*this, visit).run(); }

std::uint64_t Search::count(std::uint64_t enough) const {
  std::uint64_t total = 0;
  if (!ways_are_exact_) {
    for_each([&](const Found&) { return ++total < enough; });
    return total;
  }
  for (const StateId start : automaton_.starts()) {
    for (const Candidate& candidate : viable_of(candidates_[start], viable_[start]))
      total = saturating_add(total, candidate.ways);
  }
  if (total == kUnlimited && enough == kUnlimited)
    base::fail("there are too many matches to count");
  return total == kUnlimited ? enough : total;
}

std::string Search::doubt() const {
  if (!is_satisfiable(automaton_, parts_present_)) return {};
  if (!unknown_.empty() || !automaton_.uses_control_flow()) return unknown_;
  const auto describe = [&](Index index, std::string_view trouble) {
    const code::Instruction& instruction = flow_.code().instructions[index];
    return fmt::format("{} '{}' at {:#x} are not known", trouble, instruction.text,
                       instruction.offset);
  };
  const std::vector<Index>& unresolved = flow_.graph().unresolved;
  if (!unresolved.empty()) {
    const code::Code& code = flow_.code();
    const bool is_jump =
        code.set->vocabulary().has_opcode(code.instructions[unresolved.front()].opcode);
    return describe(unresolved.front(), is_jump ? "the targets of" : "the effects of");
  }
  if (automaton_.nests_loops()) {
    const std::vector<code::Loop>& loops = flow_.loops().loops();
    const auto loop = std::ranges::find_if(loops, &code::Loop::has_several_back_edges);
    if (loop != loops.end()) {
      return fmt::format(
          "the loop at {:#x} may be two that start together",
          flow_.code().instructions[flow_.graph().blocks[loop->header].first].offset);
    }
  }
  const auto unmodelled = automaton_.uses_data_flow() ? flow_.first_unmodelled() : std::nullopt;
  return unmodelled ? describe(*unmodelled, "the registers used by") : "";
}

bool never_executes(const Subject& subject) {
  const std::optional<code::Guard>& guard = subject.statement.guard;
  return (guard && guard->never_holds()) ||
         subject.flow.reach(subject.index) == code::Reach::kPadding;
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

bool appears_in(const UnknownName& name, const code::Code& code) {
  return std::ranges::any_of(code.instructions, [&](const code::Instruction& instruction) {
    const bool any_opcode = name.opcode.empty() || name.opcode == "_";
    if (!any_opcode && instruction.opcode != name.opcode) return false;
    if (!base::contains(instruction.text, name.word.substr(0, name.word.find('.')))) return false;
    const code::Statement statement = code.set->parse(instruction.text);
    const auto is_there = [&](std::string_view modifier) { return statement.has(modifier); };
    if (!name.opcode.empty()) return std::ranges::all_of(base::split(name.word, '.'), is_there);
    return std::ranges::any_of(statement.operands, [&](const code::Operand& operand) {
      return (operand.name == name.word && !operand.as_register()) || operand.has(name.word) ||
             (operand.base && operand.base->has(name.word));
    });
  });
}

}  // namespace assay::match
