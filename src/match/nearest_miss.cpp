#include "match/nearest_miss.hpp"

#include <algorithm>

namespace assay::match {

using code::Index;

namespace {

// A nearest miss only explains a verdict already reached, so it may cut corners to stay quick.
constexpr std::size_t kMostPartials = 48;
constexpr std::size_t kMostTracedSteps = 32;
// An instruction that only not() keeps from matching is nearer than any that is itself wrong.
constexpr int kBlocked = 1;
constexpr int kMisplaced = Outcome::kDetail * 2 + 1;

struct Partial {
  std::vector<NearestMiss::Step> steps;
  std::vector<Capture> bindings;
  std::vector<Transition> next;
};

class MissFinder {
 public:
  explicit MissFinder(const Search& search) : search_(search), code_(search.flow().code()) {}

  NearestMiss find() {
    Partial start;
    for (const StateId state : search_.automaton().starts()) start.next.push_back({state});
    std::vector<Partial> partials = {start};
    for (auto longer = extend(partials);
         !longer.empty() && partials.front().steps.size() < kMostTracedSteps;
         longer = extend(partials)) {
      partials = std::move(longer);
    }
    statements_.reserve(code_.size());
    for (const code::Instruction& instruction : code_.instructions) {
      statements_.push_back(code_.set->parse(instruction.text));
    }
    std::optional<NearestMiss> best;
    for (const Partial& partial : partials) {
      for (const Transition& transition : partial.next) {
        NearestMiss miss = closest(partial, transition);
        if (!best || miss.is_nearer_than(*best)) best = std::move(miss);
      }
    }
    return best.value_or(NearestMiss());
  }

 private:
  [[nodiscard]] const State& state(const Transition& transition) const {
    return search_.automaton().states()[transition.to];
  }

  [[nodiscard]] bool is_linked(const Partial& partial, const Transition& transition,
                               const Candidate& to) const {
    return partial.steps.empty() ||
           search_.is_linked(partial.steps.back().index, transition, to, partial.bindings);
  }

  static Outcome with_bindings(const Partial& partial, bool wants_reasons) {
    Outcome outcome(wants_reasons);
    for (const Capture& bound : partial.bindings) outcome.capture(bound.variable, bound.reg);
    return outcome;
  }

  // Returns what a not() at an end of the pattern forbids, if this step is the first or the last.
  [[nodiscard]] std::optional<Index> blocker_beside(const Partial& partial,
                                                    const Transition& transition, Index index,
                                                    std::span<const Capture> bindings) const {
    const State& step = state(transition);
    const auto before = search_.forbidden_beside(step, Search::Side::kBefore, index, bindings);
    if (before && partial.steps.empty()) return before;
    return search_.forbidden_beside(step, Search::Side::kAfter, index, bindings);
  }

  [[nodiscard]] std::vector<Partial> extend(const std::vector<Partial>& partials) const {
    std::vector<Partial> longer;
    for (const Partial& partial : partials) {
      for (const Transition& transition : partial.next) {
        if (state(transition).transitions.empty()) continue;
        for (const Candidate& candidate : search_.candidates(transition.to)) {
          if (!is_linked(partial, transition, candidate)) continue;
          Outcome outcome = with_bindings(partial, false);
          for (const Capture& capture : candidate.captures)
            outcome.capture(capture.variable, capture.reg);
          if (!outcome.matched() ||
              blocker_beside(partial, transition, candidate.index, outcome.captures()))
            continue;
          longer.push_back({partial.steps, outcome.captures(), state(transition).transitions});
          longer.back().steps.push_back({candidate.index, state(transition).matcher->text()});
          if (longer.size() == kMostPartials) return longer;
        }
      }
    }
    return longer;
  }

  [[nodiscard]] Outcome judge(const Partial& partial, const Transition& transition, Index index,
                              bool wants_reasons) const {
    Outcome outcome = with_bindings(partial, wants_reasons);
    const Subject subject = {statements_[index], search_.flow(), index};
    search_.tests().of(transition.to).test(subject, outcome);
    if (outcome.distance() >= Outcome::kUnrelated) return outcome;
    if (!state(transition).matcher->accepts_dead_code() && never_executes(subject)) {
      outcome.miss(Outcome::kDetail, "it never executes");
      return outcome;
    }
    if (search_.flow().reach(index) == code::Reach::kUnreached)
      outcome.miss(Outcome::kDetail, "no known path reaches it");
    if (!search_.sees(index)) outcome.miss(kMisplaced, "it is outside that loop");
    const int depth = state(transition).loop_depth;
    if (depth > 0 && search_.flow().shared_loop_depth(index, index) < depth) {
      outcome.miss(Outcome::kDetail, "it is not inside {}",
                   depth == 1 ? "a loop" : "that many loops");
    } else if (const Candidate candidate = search_.candidate_from(subject, outcome);
               !is_linked(partial, transition, candidate)) {
      const std::uint32_t from = code_.instructions[partial.steps.back().index].offset;
      if (const auto forbidden = blocker_of(partial, transition, candidate)) {
        const code::Instruction& between = code_.instructions[*forbidden];
        outcome.miss(outcome.matched() ? kBlocked : kMisplaced,
                     "{} at {:#x}, which not() forbids, stands between {:#x} and it",
                     between.opcode, between.offset, from);
      } else {
        outcome.miss(kMisplaced, "it {} {:#x}", broken_rule(partial, transition, candidate), from);
      }
    } else if (const auto forbidden =
                   blocker_beside(partial, transition, index, outcome.captures())) {
      const code::Instruction& other = code_.instructions[*forbidden];
      outcome.miss(outcome.matched() ? kBlocked : kMisplaced,
                   "{} at {:#x}, which not() forbids, comes {} it", other.opcode, other.offset,
                   *forbidden < index ? "before" : "after");
    }
    return outcome;
  }

  // Returns what not() forbids before `to`, if the link holds otherwise.
  [[nodiscard]] std::optional<Index> blocker_of(const Partial& partial,
                                                const Transition& transition,
                                                const Candidate& to) const {
    if (!is_linked(partial, {transition.to, transition.link, transition.enclosure}, to))
      return std::nullopt;
    return search_.forbidden_between(partial.steps.back().index, transition, to.index,
                                     partial.bindings, true);
  }

  [[nodiscard]] std::string_view broken_rule(const Partial& partial, const Transition& transition,
                                             const Candidate& to) const {
    constexpr std::array<std::string_view, 4> kLinks = {
        "does not directly follow", "does not come after", "reads no value written at",
        "is in no block that follows that of"};
    const Transition link_alone = {transition.to, transition.link};
    if (!is_linked(partial, link_alone, {to.index}))
      return kLinks.at(static_cast<std::size_t>(transition.link));
    if (!is_linked(partial, link_alone, to)) return "reads in another operand the value written at";
    return transition.enclosure.same_block ? "is not in the same block as"
                                           : "is not in the same loop as";
  }

  [[nodiscard]] NearestMiss closest(const Partial& partial, const Transition& transition) const {
    NearestMiss miss;
    miss.matched = partial.steps;
    miss.wanted = state(transition).matcher->text();
    if (!partial.steps.empty())
      miss.wanted = fmt::format("{} {}", symbol_of(transition.link), miss.wanted);
    for (Index index = 0; index < code_.size(); ++index) {
      const int distance = judge(partial, transition, index, false).distance();
      // If no instruction is similar, the one that stands in the wanted place tells the most.
      const bool stands_there = !miss.index && !partial.steps.empty() &&
                                transition.link != Link::kLater &&
                                is_linked(partial, transition, {index});
      if (distance == 0 || (distance >= miss.distance && !stands_there)) continue;
      miss.index = index;
      miss.distance = std::min(distance, Outcome::kUnrelated);
    }
    if (miss.index) miss.reason = judge(partial, transition, *miss.index, true).reasons();
    if (miss.index && miss.distance == kBlocked) {
      if (!partial.steps.empty()) miss.forbidden = blocker_of(partial, transition, {*miss.index});
      if (!miss.forbidden) {
        miss.forbidden = blocker_beside(partial, transition, *miss.index,
                                        judge(partial, transition, *miss.index, false).captures());
      }
    }
    return miss;
  }

  const Search& search_;
  const code::Code& code_;
  std::vector<code::Statement> statements_;
};

}  // namespace

NearestMiss nearest_miss(const Search& search) { return MissFinder(search).find(); }

}  // namespace assay::match
