// An intent names what an instruction does, whatever its spelling on one architecture.
// To add one, write a function that lists the facts of an instruction, and a row beside it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "match/instruction_matcher.hpp"

namespace assay::match {

// What one instruction does, by parameter name.
class Facts {
 public:
  struct Fact {
    std::string_view parameter;
    std::string_view value;
    const sass::Operand* operand = nullptr;
  };

  Facts() { facts_.reserve(kUsualCount); }

  // The parameter that says which intent this is, where several share a describing function.
  static constexpr std::string_view kIntent = "it";

  Facts& set(std::string_view parameter, std::string_view value) {
    facts_.push_back({parameter, value});
    return *this;
  }
  Facts& flag(std::string_view parameter, bool value) {
    return set(parameter, value ? "true" : "false");
  }
  Facts& operand(std::string_view parameter, const sass::Operand* operand) {
    if (operand != nullptr) facts_.push_back({parameter, operand->text, operand});
    return *this;
  }

  [[nodiscard]] const Fact* find(std::string_view parameter) const;

 private:
  static constexpr std::size_t kUsualCount = 10;

  std::vector<Fact> facts_;
};

struct IntentParameter {
  static constexpr std::string_view kFlag = "true false";
  static constexpr std::string_view kOperand = "";

  std::string_view name;
  std::string_view values;  // space-separated, or kFlag, or kOperand
};

struct Intent {
  std::string_view name;
  std::string_view opcodes;  // space-separated: all that `describe` may accept
  std::vector<IntentParameter> parameters;
  std::optional<Facts> (*describe)(const sass::Statement&);
};

const std::vector<Intent>& all_intents();
const Intent* find_intent(std::string_view name);

// "bits=128", or with an empty name a bare "global" or "readonly".
struct IntentArgument {
  std::string name;
  std::string value;
};

// Raises on an unknown parameter or value, with the nearest ones.
std::shared_ptr<const InstructionMatcher> intent_matcher(
    const Intent& intent, const std::vector<IntentArgument>& arguments);

// The tables, each in a file of its own.
std::vector<Intent> memory_intents();
std::vector<Intent> float_intents();

}  // namespace assay::match
