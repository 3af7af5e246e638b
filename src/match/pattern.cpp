#include "match/pattern.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace assay::match {
namespace {

// Patterns are walked recursively, and repetitions are written out.
constexpr std::size_t kLargest = 2000;

std::string enclosed_if(bool needed, const Pattern& part) {
  return needed ? "(" + part.text() + ")" : part.text();
}

bool is_loose(const Pattern& part) {
  return part.kind() == Pattern::Kind::kEither || part.kind() == Pattern::Kind::kNotBefore ||
         part.kind() == Pattern::Kind::kNotAfter;
}

bool is_compound(const Pattern& part) {
  return is_loose(part) || part.kind() == Pattern::Kind::kSequence;
}

std::string times_text(Pattern::Times times) {
  if (times.most == times.least) return fmt::format("{{{}}}", times.least);
  return fmt::format("{{{},{}}}", times.least, times.most ? std::to_string(*times.most) : "");
}

}  // namespace

std::string_view symbol_of(Link link) {
  constexpr std::array<std::string_view, 4> kSymbols = {";", "...", "->", "=>"};
  return kSymbols.at(static_cast<std::size_t>(link));
}

Pattern::Pattern(Node node) {
  const std::size_t copies =
      std::clamp<std::size_t>(node.times.most.value_or(node.times.least), 1, kLargest);
  for (const Pattern& part : node.parts) node.size += part.node_->size * copies;
  if (node.size > kLargest) base::fail("the pattern has over {} parts", kLargest);
  node_ = std::make_shared<const Node>(std::move(node));
}

Pattern Pattern::instruction(std::shared_ptr<const InstructionMatcher> matcher) {
  return Pattern({.matcher = std::move(matcher)});
}

Pattern Pattern::sequence(Pattern first, Link link, Pattern second) {
  return Pattern({Kind::kSequence, {std::move(first), std::move(second)}, link});
}

Pattern Pattern::sequence_without(Pattern first, Pattern absent, Pattern second) {
  return Pattern(
      {Kind::kSequence, {std::move(first), std::move(second), std::move(absent)}, Link::kLater});
}

Pattern Pattern::not_before(Pattern absent, Link link, Pattern inner) {
  return Pattern({Kind::kNotBefore, {std::move(inner), std::move(absent)}, link});
}

Pattern Pattern::not_after(Pattern inner, Link link, Pattern absent) {
  return Pattern({Kind::kNotAfter, {std::move(inner), std::move(absent)}, link});
}

Pattern Pattern::any_order(std::vector<Pattern> parts, Link link) {
  constexpr std::size_t kMostParts = 5;
  if (parts.size() < 2 || parts.size() > kMostParts)
    base::fail("any_order() takes 2 to {} parts", kMostParts);
  std::vector<std::size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  const auto in_order = [&] {
    Pattern chain = parts[order.front()];
    for (std::size_t at = 1; at < order.size(); ++at)
      chain = sequence(chain, link, parts[order[at]]);
    return chain;
  };
  Pattern all = in_order();
  while (std::ranges::next_permutation(order).found) all = either(all, in_order());
  std::string text;
  for (const Pattern& part : parts) {
    text += (text.empty() ? "" : fmt::format(" {} ", symbol_of(link))) +
            enclosed_if(is_compound(part), part);
  }
  return named("any_order(" + text + ")", all);
}

Pattern Pattern::either(Pattern first, Pattern second) {
  return Pattern({Kind::kEither, {std::move(first), std::move(second)}});
}

Pattern Pattern::in_loop(Pattern inner) { return Pattern({Kind::kInLoop, {std::move(inner)}}); }

Pattern Pattern::in_block(Pattern inner) { return Pattern({Kind::kInBlock, {std::move(inner)}}); }

Pattern Pattern::repeat(Pattern inner, Times times) {
  if (times.most && *times.most < times.least)
    base::fail("no count satisfies {}", times_text(times));
  return Pattern({.kind = Kind::kRepeat, .parts = {std::move(inner)}, .times = times});
}

Pattern Pattern::named(std::string text, Pattern inner) {
  return Pattern({.kind = Kind::kNamed, .parts = {std::move(inner)}, .name = std::move(text)});
}

std::string Pattern::text() const {
  switch (kind()) {
    case Kind::kSequence:
      return fmt::format("{} {} {}", enclosed_if(is_loose(parts()[0]), parts()[0]),
                         parts().size() == 3 ? fmt::format("... not({}) ...", parts()[2].text())
                                             : std::string(symbol_of(link())),
                         enclosed_if(is_compound(parts()[1]), parts()[1]));
    case Kind::kNotBefore:
      return fmt::format("not({}) {} {}", parts()[1].text(), symbol_of(link()),
                         enclosed_if(is_loose(parts()[0]), parts()[0]));
    case Kind::kNotAfter:
      return fmt::format("{} {} not({})", enclosed_if(is_loose(parts()[0]), parts()[0]),
                         symbol_of(link()), parts()[1].text());
    case Kind::kEither:
      return fmt::format("{} | {}", parts()[0].text(), parts()[1].text());
    case Kind::kInLoop:
      return fmt::format("in_loop({})", parts()[0].text());
    case Kind::kInBlock:
      return fmt::format("in_block({})", parts()[0].text());
    case Kind::kRepeat:
      return enclosed_if(is_compound(parts()[0]), parts()[0]) + times_text(times());
    case Kind::kNamed:
      return node_->name;
    case Kind::kInstruction:
      break;
  }
  return matcher().text();
}

}  // namespace assay::match
