// pattern  = sequence { "|" sequence }
// sequence = term { (";" | "..." | "->") term }
// term     = "(" pattern ")" | "in_loop(" pattern ")" | intent | instruction
#include <algorithm>

#include "base/error.hpp"
#include "match/intent.hpp"
#include "match/opcode_matcher.hpp"
#include "match/pattern.hpp"
#include "sass/vocabulary.hpp"

namespace assay::match {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(base::trim(text)) {}

  Pattern whole() {
    // A line pasted from a listing ends with a semicolon.
    if (rest_.ends_with(';')) rest_.remove_suffix(1);
    Pattern result = pattern();
    if (!peek().empty()) unexpected("';', '...', '->' or '|'");
    return result;
  }

 private:
  std::string_view peek() {
    rest_ = base::trim(rest_);
    return rest_;
  }

  bool accept(std::string_view token) {
    peek();
    return base::consume(rest_, token);
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(fmt::format("'{}'", token));
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    if (peek().empty()) base::fail("expected {} at the end", wanted);
    base::fail("expected {} at '{}'", wanted, rest_.substr(0, 24));
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view word() {
    return take(
        static_cast<std::size_t>(std::ranges::find_if_not(rest_, base::is_word) - rest_.begin()));
  }

  std::optional<Link> link() {
    for (const Link candidate : {Link::kNext, Link::kLater, Link::kFlow}) {
      if (accept(symbol_of(candidate))) return candidate;
    }
    return std::nullopt;
  }

  Pattern pattern() {
    constexpr int kDeepest = 64;
    if (++depth_ > kDeepest) base::fail("parentheses nest deeper than {}", kDeepest);
    Pattern result = sequence();
    while (accept("|")) result = Pattern::either(result, sequence());
    --depth_;
    return result;
  }

  Pattern sequence() {
    Pattern result = term();
    while (const auto next = link()) result = Pattern::sequence(result, *next, term());
    return result;
  }

  Pattern enclosed() {
    Pattern inner = pattern();
    expect(")");
    return inner;
  }

  Pattern term() {
    if (accept("(")) return enclosed();
    if (peek().empty() || !base::is_lower(rest_.front())) return instruction();
    const std::string_view name = word();
    if (name == "in_loop") {
      expect("(");
      return Pattern::in_loop(enclosed());
    }
    const Intent* intent = find_intent(name);
    if (intent == nullptr) unknown_intent(name);
    return Pattern::instruction(intent_matcher(*intent, arguments()));
  }

  [[noreturn]] static void unknown_intent(std::string_view name) {
    if (sass::is_known_opcode(base::to_upper(name))) {
      base::fail("unknown intent '{}'; opcodes are upper case: {}", name, base::to_upper(name));
    }
    std::vector<std::string_view> names = {"in_loop"};
    for (const Intent& intent : all_intents()) names.push_back(intent.name);
    base::fail("unknown intent '{}'{}", name, base::suggest(name, names));
  }

  std::vector<IntentArgument> arguments() {
    std::vector<IntentArgument> list;
    if (!accept("(") || accept(")")) return list;
    for (bool more = true; more; more = accept(",")) {
      peek();
      const std::string first(word());
      if (first.empty()) unexpected("a parameter");
      list.push_back(accept("=") ? IntentArgument{first, std::string(operand_text())}
                                 : IntentArgument{{}, first});
    }
    expect(")");
    return list;
  }

  [[nodiscard]] static bool ends_operand(std::string_view rest) {
    return rest.empty() || base::is_space(rest.front()) || rest.starts_with("...") ||
           rest.starts_with("->") || base::contains(",;()|{}", rest.substr(0, 1));
  }

  // Brackets and the bars of |R0| may hold what otherwise ends an operand.
  std::string_view operand_text() {
    peek();
    std::size_t size = 0;
    const auto skip_to = [&](char closer) {
      size = rest_.find(closer, size + 1);
      if (size == std::string_view::npos) base::fail("'{}' lacks its closing '{}'", rest_, closer);
      ++size;
    };
    if (rest_.starts_with("-|")) size = 1;
    if (rest_.substr(size).starts_with('|')) skip_to('|');
    while (!ends_operand(rest_.substr(size)) || rest_.substr(size).starts_with(" [")) {
      if (rest_[size] == '[') {
        skip_to(']');
      } else {
        ++size;
      }
    }
    if (size == 0) unexpected("an operand");
    return take(size);
  }

  // nvdisasm puts no comma before a jump's target: "RET.REL.NODEC R4 0x0".
  bool continues_operands() {
    return accept(",") || peek().starts_with("0x") || peek().starts_with("-0x");
  }

  Pattern instruction() {
    OpcodeForm form;
    if (accept("@")) form.guard.emplace(operand_text());
    peek();
    form.opcode = word();
    if (form.opcode.empty()) unexpected("an opcode or an intent");
    while (rest_.starts_with('.') && !rest_.starts_with("...")) {
      take(1);
      form.modifiers.emplace_back(word());
      if (form.modifiers.back().empty()) unexpected("a modifier");
    }
    if (rest_.starts_with('(') && find_intent(base::to_lower(form.opcode)) != nullptr) {
      base::fail("intents are lower case: {}", base::to_lower(form.opcode));
    }
    if (!rest_.empty() && base::is_space(rest_.front()) && !ends_operand(peek())) {
      for (bool more = true; more; more = continues_operands()) {
        form.operands.emplace_back(operand_text());
      }
    }
    return Pattern::instruction(opcode_matcher(std::move(form)));
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Pattern Pattern::parse(std::string_view text) {
  return base::about(fmt::format("pattern '{}'", text.substr(0, 200)),
                     [&] { return Parser(text).whole(); });
}

}  // namespace assay::match
