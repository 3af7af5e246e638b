#include "match/automaton.hpp"

#include <algorithm>

namespace assay::match {

Automaton::Automaton(Pattern pattern) : pattern_(std::move(pattern)) {
  Ends ends = add(pattern_, 0);
  starts_ = std::move(ends.first);
  for (const StateId last : ends.last) states_[last].accepts = true;
  index_opcodes();
}

Automaton::Ends Automaton::add(const Pattern& pattern, int loop_depth) {
  if (pattern.kind() == Pattern::Kind::kInstruction) {
    states_.push_back({&pattern.matcher(), loop_depth});
    return {{states_.size() - 1}, {states_.size() - 1}};
  }
  if (pattern.kind() == Pattern::Kind::kInLoop) return add(pattern.parts()[0], loop_depth + 1);
  Ends left = add(pattern.parts()[0], loop_depth);
  const Ends right = add(pattern.parts()[1], loop_depth);
  if (pattern.kind() == Pattern::Kind::kEither) {
    has_choice_ = true;
    left.first.insert(left.first.end(), right.first.begin(), right.first.end());
    left.last.insert(left.last.end(), right.last.begin(), right.last.end());
    return left;
  }
  for (const StateId from : left.last) {
    for (const StateId to : right.first) {
      states_[from].transitions.push_back({to, pattern.link(), loop_depth});
    }
  }
  return {left.first, right.last};
}

void Automaton::index_opcodes() {
  for (StateId id = 0; id < states_.size(); ++id) {
    const std::vector<std::string_view> opcodes = states_[id].matcher->opcodes();
    if (opcodes.empty()) states_for_any_.push_back(id);
    for (const std::string_view opcode : opcodes) states_by_opcode_[opcode].push_back(id);
  }
  for (auto& [opcode, states] : states_by_opcode_) {
    states.insert(states.end(), states_for_any_.begin(), states_for_any_.end());
  }
}

const std::vector<StateId>& Automaton::states_for(std::string_view opcode) const {
  const auto found = states_by_opcode_.find(opcode);
  return found == states_by_opcode_.end() ? states_for_any_ : found->second;
}

bool Automaton::uses(Link link) const {
  return std::ranges::any_of(states_, [&](const State& state) {
    return std::ranges::count(state.transitions, link, &Transition::link) > 0;
  });
}

bool Automaton::uses_loops() const {
  return std::ranges::any_of(states_, [](const State& state) { return state.loop_depth > 0; });
}

std::vector<UnknownName> Automaton::unknown_names() const {
  std::vector<UnknownName> unknown;
  for (const State& state : states_) {
    std::ranges::move(state.matcher->unknown_names(), std::back_inserter(unknown));
  }
  return unknown;
}

}  // namespace assay::match
