// RC_PARAMS sets the seed; CTest fixes it.
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/diff/alignment.hpp"
#include "sass/flow/equivalence.hpp"
#include "tests/support/support.hpp"

namespace assay {
namespace {

using code::Index;
using code::Likeness;
using match::Link;
using match::Pattern;
using match::Tuple;

std::size_t below(std::size_t end) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
}

template <class T>
T one_of(const std::vector<T>& choices) {
  return choices[below(choices.size())];
}

Pattern random_pattern(int depth, const std::vector<std::string>& leaves) {
  const auto part = [&] { return random_pattern(depth - 1, leaves); };
  switch (depth == 0 ? 0 : below(9)) {
    case 0:
      return Pattern::parse(one_of(leaves));
    case 1:
      return Pattern::either(part(), part());
    case 2:
      return below(2) == 0 ? Pattern::in_loop(part()) : Pattern::in_block(part());
    case 3:
      return Pattern::repeat(part(), {1 + below(2), 2});
    case 4:
      return Pattern::sequence_without(part(), Pattern::parse("STS | FMUL"), part());
    default:
      return Pattern::sequence(
          part(), one_of<Link>({Link::kNext, Link::kLater, Link::kFlow, Link::kSuccessor}), part());
  }
}

// "#" stands for a register.
struct Line {
  std::string form;
  std::vector<std::size_t> registers;
};

std::vector<Line> random_lines(std::size_t registers) {
  std::vector<Line> lines(2 + below(10));
  for (Line& line : lines) {
    const std::string jump = fmt::format("@P0 BRA {:#x}", below(lines.size()) * sizeof(code::Word));
    line.form = one_of<std::string>({"LDS #, [#]", "STS [#], #", "FADD #, #, #", "FMUL #, #, 2",
                                     "MOV #, #", "@P0 MOV #, RZ", jump});
    for (auto count = std::ranges::count(line.form, '#'); count > 0; --count)
      line.registers.push_back(below(registers));
  }
  return lines;
}

code::Code code_of(const std::vector<Line>& lines) {
  std::vector<std::string> texts;
  for (const Line& line : lines) {
    std::string& text = texts.emplace_back(line.form);
    for (const std::size_t reg : line.registers)
      text.replace(text.find('#'), 1, fmt::format("R{}", reg));
  }
  return test::code_of(texts);
}

// Matches straight from the definitions, by trying everything.
class NaiveMatcher {
 public:
  using Bindings = std::map<std::string_view, std::string>;
  using Matches = std::set<std::pair<Tuple, Bindings>>;

  explicit NaiveMatcher(const code::Code& code) : flow_(code) {}

  Matches match(const Pattern& pattern, match::Enclosure scope) {
    const auto& parts = pattern.parts();
    switch (pattern.kind()) {
      case Pattern::Kind::kInstruction:
        return leaves(pattern, scope);
      case Pattern::Kind::kInLoop:
        return match(parts[0], {scope.loop_depth + 1, scope.same_block});
      case Pattern::Kind::kInBlock:
        return match(parts[0], {scope.loop_depth, true});
      case Pattern::Kind::kNamed:
        return match(parts[0], scope);
      case Pattern::Kind::kSequence:
        return join(match(parts[0], scope), pattern.link(), match(parts[1], scope), scope,
                    parts.size() == 3 ? match(parts[2], {}) : Matches());
      case Pattern::Kind::kNotBefore:
      case Pattern::Kind::kNotAfter:
        throw std::logic_error("these patterns are not generated");
      case Pattern::Kind::kEither:
      case Pattern::Kind::kRepeat:
        break;
    }
    Matches first = match(parts[0], scope);
    const bool repeats = pattern.kind() == Pattern::Kind::kRepeat;
    Matches second = repeats ? join(first, Link::kNext, first, scope, {}) : match(parts[1], scope);
    if (pattern.times().least == 1) second.merge(first);
    return second;
  }

 private:
  Matches leaves(const Pattern& pattern, match::Enclosure scope) {
    Matches found;
    for (Index index = 0; index < flow_.code().size(); ++index) {
      const code::Statement statement = flow_.code().parse(index);
      match::Outcome outcome;
      pattern.matcher().test({statement, flow_, index}, outcome);
      Bindings bindings;
      for (const auto& [name, reg] : outcome.captures()) bindings[name] = reg.name();
      if (outcome.matched() && flow_.shared_loop_depth(index, index) >= scope.loop_depth)
        found.insert({{index}, bindings});
    }
    return found;
  }

  bool is_linked(Index from, Link link, Index to, match::Enclosure scope) {
    const code::FlowGraph& graph = flow_.graph();
    const auto block = graph.block_of(from);
    if (flow_.shared_loop_depth(from, to) < scope.loop_depth) return false;
    if (scope.same_block && block != graph.block_of(to)) return false;
    if (link == Link::kNext) return to == from + 1;
    if (link == Link::kLater) return to > from;
    if (link == Link::kFlow)
      return std::ranges::count(flow_.readers(from), to, &code::Reader::index) > 0;
    return block && std::ranges::any_of(graph.blocks[*block].edges, [&](const code::Edge& edge) {
             return edge.to == graph.block_of(to);
           });
  }

  Matches join(const Matches& left, Link link, const Matches& right, match::Enclosure scope,
               const Matches& absent) {
    Matches joined;
    for (const auto& first : left) {
      for (const auto& second : right) {
        auto both = first;
        const Index from = first.first.back();
        const Index to = second.first.front();
        const auto agrees = [&](const auto& binding) {
          return both.second.insert(binding).first->second == binding.second;
        };
        const auto is_between = [&](const auto& other) {
          return other.first[0] > from && other.first[0] < to;
        };
        if (!is_linked(from, link, to, scope) || !std::ranges::all_of(second.second, agrees) ||
            std::ranges::any_of(absent, is_between))
          continue;
        both.first.insert(both.first.end(), second.first.begin(), second.first.end());
        joined.insert(both);
      }
    }
    return joined;
  }

  code::Flow flow_;
};

std::string structure_of(const Pattern& pattern) {
  const match::Automaton automaton(pattern);
  std::string text;
  for (const match::State& state : automaton.states()) {
    text += fmt::format("\n{} {} {}", state.matcher->text(), state.loop_depth, state.accepts);
    for (const match::Transition& next : state.transitions) {
      text +=
          fmt::format(" {}{}/{}/{}/{}", symbol_of(next.link), next.to, next.enclosure.loop_depth,
                      next.enclosure.same_block, next.absent_between.size());
    }
  }
  return text;
}

TEST(Property, APatternPrintsAndParsesBackToItself) {
  EXPECT_TRUE(rc::check([] {
    const Pattern pattern = random_pattern(
        3, {"LDG.E.128.!CONSTANT", "@!$p BRA", "HMNMX2 $m, -|$a|.H0_H0, _, !PT",
            "LDS _, [$a.X4+UR_+_]", "FADD _, _, -1.5", "LDC _, c[0x2][imm]", "FMNMX *, PT",
            "load(readonly=false, 128, global)", "convert(to=f16, from=f32)", "add(i64)",
            "any_order(LDS ... STS)", "cas_loop(bits=64, update=FADD | FMUL)", "EXIT"});
    const Pattern again = Pattern::parse(pattern.text());
    RC_ASSERT(again.text() == pattern.text());
    RC_ASSERT(structure_of(again) == structure_of(pattern));
  }));
}

TEST(Property, TheFastMatcherAgreesWithANaiveOne) {
  int with_matches = 0;
  EXPECT_TRUE(rc::check([&] {
    const code::Code code = code_of(random_lines(3));
    for (int round = 0; round < 10; ++round) {
      const Pattern pattern = random_pattern(
          2, {"_", "LDS", "STS _, $a", "_ $a", "_ $b, $a", "FADD", "move()", "load(shared)"});
      std::set<Tuple> expected;
      for (const auto& [tuple, bindings] : NaiveMatcher(code).match(pattern, {}))
        expected.insert(tuple);
      std::vector<Tuple> found = test::matches(pattern, code);
      std::ranges::sort(found);
      RC_LOG() << pattern.text() << '\n';
      RC_ASSERT(found == std::vector(expected.begin(), expected.end()));
      code::Flow flow(code);
      const match::Automaton automaton(pattern);
      RC_ASSERT(match::Search(automaton, flow).count() == expected.size());
      with_matches += expected.empty() ? 0 : 1;
    }
  }));
  EXPECT_GT(with_matches, 100);
}

constexpr std::size_t kRegisters = 5;

TEST(Property, AConsistentRenamingIsRenamed) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Line> old = random_lines(kRegisters);
    std::vector<std::size_t> names(2 * kRegisters);
    std::iota(names.begin(), names.end(), 0);
    for (std::size_t at = 1; at < names.size(); ++at) std::swap(names[at], names[below(at + 1)]);
    std::vector<Line> now = old;
    bool any_differs = false;
    for (Line& line : now) {
      for (std::size_t& reg : line.registers) {
        any_differs = any_differs || names[reg] != reg;
        reg = names[reg];
      }
    }
    RC_ASSERT(sass::compare_code({code_of(old)}, {code_of(now)}, true) ==
              (any_differs ? Likeness::kRenamed : Likeness::kIdentical));
  }));
}

TEST(Property, AlteringOneOperandIsNeverIdenticalOrRenamed) {
  EXPECT_TRUE(rc::check([] {
    // Each register is used, and each result is stored at once, so that no operand is dead: to
    // alter a dead one would be a renaming indeed.
    std::vector<Line> old;
    for (std::size_t reg = 0; reg < kRegisters; ++reg) old.push_back({"STS [#], #", {reg, reg}});
    for (const Line& line : random_lines(kRegisters)) {
      if (line.registers.empty()) continue;
      old.push_back(line);
      old.push_back({"STS [RZ], #", {line.registers[0]}});
    }
    old.push_back({"@P0 BRA 0x0", {}});
    std::vector<Line> now = old;
    Line& line = now[below(now.size() - 1)];
    if (line.form == "FMUL #, #, 2" && below(2) == 0) {
      line.form = one_of<std::string>({"FMUL #, #, 3", "FMUL #, -#, 2", "FMUL #, |#|, 2"});
    } else {
      std::size_t& reg = line.registers[below(line.registers.size())];
      reg = (reg + 1 + below(kRegisters)) % (kRegisters + 1);
    }
    RC_ASSERT(sass::compare_code({code_of(old)}, {code_of(now)}, true) > Likeness::kRenamed);
  }));
}

std::size_t longest_common(const code::Code& a, const code::Code& b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (const code::Instruction& one : a.instructions) {
    const std::vector<std::size_t> above = row;
    for (Index at = 0; at < b.size(); ++at) {
      row[at + 1] =
          one.text == b.instructions[at].text ? above[at] + 1 : std::max(row[at], above[at + 1]);
    }
  }
  return row.back();
}

TEST(Property, AnAlignmentHoldsEveryInstructionOnceAndPairsAsManyAsItCan) {
  EXPECT_TRUE(rc::check([] {
    // Long listings go past the budget of edits, where only the first half of the claim holds.
    const bool is_long = below(30) == 0;
    const auto random_code = [&] {
      std::vector<std::string> lines(1 + below(is_long ? 900 : 12));
      for (std::string& line : lines) line = fmt::format("MOV R0, {:#x}", below(is_long ? 50 : 3));
      return test::code_of(lines);
    };
    const code::Code old = random_code();
    const code::Code now = random_code();
    Index next_old = 0;
    Index next_new = 0;
    std::size_t paired = 0;
    for (const auto& [before, after] : analysis::align(old, now)) {
      if (before) RC_ASSERT(before == next_old++);
      if (after) RC_ASSERT(after == next_new++);
      if (!before || !after) continue;
      RC_ASSERT(old.instructions[next_old - 1].text == now.instructions[next_new - 1].text);
      ++paired;
    }
    RC_ASSERT(next_old == old.size() && next_new == now.size());
    RC_ASSERT(is_long || paired == longest_common(old, now));
  }));
}

}  // namespace
}  // namespace assay
