// A pattern flattened for searching: one state for each instruction test, joined by links.
#pragma once

#include <unordered_map>
#include <vector>

#include "match/pattern.hpp"

namespace assay::match {

using StateId = std::size_t;

struct Transition {
  StateId to = 0;  // always a later state
  Link link = Link::kNext;
  int shared_loop_depth = 0;
};

struct State {
  const InstructionMatcher* matcher = nullptr;
  int loop_depth = 0;
  bool accepts = false;
  std::vector<Transition> transitions;
};

class Automaton {
 public:
  explicit Automaton(Pattern pattern);

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] const std::vector<State>& states() const { return states_; }
  [[nodiscard]] const std::vector<StateId>& starts() const { return starts_; }

  // The states whose test could accept this opcode.
  [[nodiscard]] const std::vector<StateId>& states_for(std::string_view opcode) const;

  // Whether two paths could yield the same instructions.
  [[nodiscard]] bool has_choice() const { return has_choice_; }
  [[nodiscard]] bool uses(Link link) const;
  [[nodiscard]] bool uses_loops() const;

  [[nodiscard]] std::vector<UnknownName> unknown_names() const;

 private:
  struct Ends {
    std::vector<StateId> first;
    std::vector<StateId> last;
  };

  Ends add(const Pattern& pattern, int loop_depth);
  void index_opcodes();

  Pattern pattern_;
  std::vector<State> states_;
  std::vector<StateId> starts_;
  bool has_choice_ = false;
  std::unordered_map<std::string_view, std::vector<StateId>> states_by_opcode_;
  std::vector<StateId> states_for_any_;
};

}  // namespace assay::match
