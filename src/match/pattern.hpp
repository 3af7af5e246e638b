// Defines a pattern as an immutable tree. It holds no search state, so threads may share it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "match/instruction_matcher.hpp"

namespace assay::match {

enum class Link : std::uint8_t {
  kNext,       // A ; B
  kLater,      // A ... B
  kFlow,       // A -> B
  kSuccessor,  // A => B
};

std::string_view symbol_of(Link link);

class Pattern;
using Definitions = std::map<std::string, Pattern, std::less<>>;

class Pattern {
 public:
  enum class Kind : std::uint8_t {
    kInstruction,
    kSequence,
    kNotBefore,
    kNotAfter,
    kEither,
    kInLoop,
    kInBlock,
    kRepeat,
    kNamed
  };

  struct Times {
    std::size_t least = 1;
    std::optional<std::size_t> most;
  };

  // Parses a pattern. An error says where the text is wrong, and suggests the nearest valid names.
  // A name in `definitions` stands for its pattern.
  static Pattern parse(std::string_view text, const Definitions& definitions = {});

  // Raises unless `name` can name a definition. A definition may hide an intent, so that later
  // releases can add intents without breaking users' patterns.
  static void require_valid_name(std::string_view name);

  static Pattern instruction(std::shared_ptr<const InstructionMatcher> matcher);
  static Pattern sequence(Pattern first, Link link, Pattern second);
  static Pattern sequence_without(Pattern first, Pattern absent, Pattern second);
  static Pattern not_before(Pattern absent, Link link, Pattern inner);
  static Pattern not_after(Pattern inner, Link link, Pattern absent);
  static Pattern any_order(std::vector<Pattern> parts, Link link);
  static Pattern either(Pattern first, Pattern second);
  static Pattern in_loop(Pattern inner);
  static Pattern in_block(Pattern inner);
  static Pattern repeat(Pattern inner, Times times);

  // Returns a pattern that matches as `inner` does, and prints as `text`.
  static Pattern named(std::string text, Pattern inner);

  [[nodiscard]] Kind kind() const { return node_->kind; }
  [[nodiscard]] const InstructionMatcher& matcher() const { return *node_->matcher; }
  [[nodiscard]] Link link() const { return node_->link; }
  [[nodiscard]] Times times() const { return node_->times; }

  // If a sequence has a third part, that part must not occur between the other two. The
  // second part of kNotBefore and kNotAfter must not occur on that side of the first.
  [[nodiscard]] const std::vector<Pattern>& parts() const { return node_->parts; }

  // Returns text that parses back to this pattern.
  [[nodiscard]] std::string text() const;

 private:
  struct Node {
    Kind kind = Kind::kInstruction;
    std::vector<Pattern> parts;
    Link link = Link::kNext;
    std::shared_ptr<const InstructionMatcher> matcher;
    Times times;
    std::string name;
    std::size_t size = 1;
  };

  explicit Pattern(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace assay::match
