// Which registers an instruction reads and writes, the implicit ones of pairs and quads included.
#pragma once

#include <optional>

#include "sass/code.hpp"

namespace assay::sass {

// A plain copy of `count` consecutive registers.
struct Move {
  Register from;
  Register to;
  int count = 1;
};

struct Effects {
  RegisterSet reads;
  RegisterSet writes;
  std::optional<Guard> guard;
  std::optional<Move> move;
  bool is_modelled = true;  // false for an opcode that Assay has no rule for: the sets are a guess
};

Effects effects_of(const Instruction& instruction);

// How many leading operands are results.
std::size_t result_count(const Statement& statement);

}  // namespace assay::sass
