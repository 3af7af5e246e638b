#include "match/pattern.hpp"

#include "base/error.hpp"

namespace assay::match {

std::string_view symbol_of(Link link) {
  constexpr std::array<std::string_view, 3> kSymbols = {";", "...", "->"};
  return kSymbols.at(static_cast<std::size_t>(link));
}

Pattern::Pattern(Node node) {
  // Patterns are walked recursively.
  constexpr std::size_t kLargest = 2000;
  for (const Pattern& part : node.parts) node.size += part.node_->size;
  if (node.size > kLargest) base::fail("the pattern has over {} parts", kLargest);
  node_ = std::make_shared<const Node>(std::move(node));
}

Pattern Pattern::instruction(std::shared_ptr<const InstructionMatcher> matcher) {
  return Pattern({.matcher = std::move(matcher)});
}

Pattern Pattern::sequence(Pattern first, Link link, Pattern second) {
  return Pattern({Kind::kSequence, {std::move(first), std::move(second)}, link});
}

Pattern Pattern::either(Pattern first, Pattern second) {
  return Pattern({Kind::kEither, {std::move(first), std::move(second)}});
}

Pattern Pattern::in_loop(Pattern inner) { return Pattern({Kind::kInLoop, {std::move(inner)}}); }

std::string Pattern::text() const {
  const auto tight = [](const Pattern& part) {
    return part.kind() == Kind::kEither ? "(" + part.text() + ")" : part.text();
  };
  switch (kind()) {
    case Kind::kSequence:
      return fmt::format("{} {} {}", tight(parts()[0]), symbol_of(link()), tight(parts()[1]));
    case Kind::kEither:
      return fmt::format("{} | {}", parts()[0].text(), parts()[1].text());
    case Kind::kInLoop:
      return fmt::format("in_loop({})", parts()[0].text());
    case Kind::kInstruction:
      break;
  }
  return matcher().text();
}

}  // namespace assay::match
