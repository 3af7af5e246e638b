// A pattern is an immutable tree. It holds no state of any search, so threads may share it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "match/instruction_matcher.hpp"

namespace assay::match {

enum class Link : std::uint8_t {
  kNext,   // A ; B
  kLater,  // A ... B
  kFlow,   // A -> B
};

std::string_view symbol_of(Link link);

class Pattern {
 public:
  enum class Kind : std::uint8_t { kInstruction, kSequence, kEither, kInLoop };

  // Raises with the place and the nearest candidates.
  static Pattern parse(std::string_view text);

  static Pattern instruction(std::shared_ptr<const InstructionMatcher> matcher);
  static Pattern sequence(Pattern first, Link link, Pattern second);
  static Pattern either(Pattern first, Pattern second);
  static Pattern in_loop(Pattern inner);

  [[nodiscard]] Kind kind() const { return node_->kind; }
  [[nodiscard]] const InstructionMatcher& matcher() const { return *node_->matcher; }
  [[nodiscard]] Link link() const { return node_->link; }
  [[nodiscard]] const std::vector<Pattern>& parts() const { return node_->parts; }

  // Text that parses back to this pattern.
  [[nodiscard]] std::string text() const;

 private:
  struct Node {
    Kind kind = Kind::kInstruction;
    std::vector<Pattern> parts;
    Link link = Link::kNext;
    std::shared_ptr<const InstructionMatcher> matcher;
    std::size_t size = 1;
  };

  explicit Pattern(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace assay::match
