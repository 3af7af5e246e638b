#include "binary/name_gist.hpp"

#include <fmt/ranges.h>

#include <vector>

#include "base/text.hpp"

namespace assay::binary {
namespace {

// These templates of common libraries only carry a functor, so their arguments take their place.
constexpr std::string_view kCarriers =
    "gpu_kernel_impl gpu_kernel_impl_nocast func_wrapper_t ReduceOp BinaryFunctor AUnaryFunctor "
    "BUnaryFunctor ParallelFor ParallelReduce ParallelScan CombinedFunctorReducer";

// These say only how a kernel finds its data.
constexpr std::string_view kPlumbing =
    "array Array TrivialOffsetCalculator OffsetCalculator LoadWithCast LoadWithoutCast "
    "StoreWithCast StoreWithoutCast TensorListMetadata TensorListScalarListMetadata "
    "CUDAGeneratorImpl* policy_hub";

constexpr std::string_view kValueTypes =
    "bool char short int long signed unsigned float double void Half BFloat16 __half __nv_bfloat16";

struct Term {
  std::string_view name;
  std::vector<Term> arguments;

  [[nodiscard]] bool is_number() const {
    return name.empty() || base::is_digit(name.front()) || name.front() == '-' ||
           base::has_item("true false", name);
  }
  [[nodiscard]] bool is_class() const {
    return !is_number() && !base::has_item(kValueTypes, name.substr(0, name.find_first_of(" *&")));
  }
};

// Splits `text` at each `separator` that no bracket encloses.
std::vector<std::string_view> outer_parts(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (base::contains("<({", text.substr(at, 1))) ++depth;
    if (base::contains(">)}", text.substr(at, 1))) --depth;
    if (depth != 0 || at < start || !text.substr(at).starts_with(separator)) continue;
    parts.push_back(base::trim(text.substr(start, at - start)));
    start = at + separator.size();
  }
  parts.push_back(base::trim(text.substr(start)));
  return parts;
}

// Returns what lies between the bracket at `open` and its partner.
std::string_view enclosed(std::string_view text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (base::contains("<({", text.substr(at, 1))) ++depth;
    if (base::contains(">)}", text.substr(at, 1)) && --depth == 0)
      return text.substr(open + 1, at - open - 1);
  }
  return {};
}

// A lambda goes by the function that holds it, and by the type of its first parameter.
Term parse_term(std::string_view text, int levels_left) {
  std::string_view own;
  std::string_view lambda;
  for (const std::string_view part : outer_parts(text, "::")) {
    if (part.starts_with("{lambda(")) {
      lambda = enclosed(part, part.find('('));
    } else if (!part.starts_with("operator") && !base::contains(own, "<")) {
      own = part.starts_with('(') ? part.substr(part.rfind(')') + 1) : part;
    }
  }
  const std::size_t open = own.find_first_of("<(");
  Term term = {own.substr(0, open)};
  if (levels_left == 0) return term;
  std::vector<std::string_view> arguments;
  if (open != std::string_view::npos && own[open] == '<') {
    arguments = outer_parts(enclosed(own, open), ",");
  } else if (!lambda.empty()) {
    arguments = {outer_parts(lambda, ",").front()};
  }
  for (const std::string_view text_of_argument : arguments) {
    Term argument = parse_term(text_of_argument, levels_left - 1);
    if (base::has_item(kCarriers, argument.name)) {
      std::ranges::move(argument.arguments, std::back_inserter(term.arguments));
    } else if (!base::has_item(kPlumbing, argument.name)) {
      term.arguments.push_back(std::move(argument));
    }
  }
  return term;
}

struct Cut {
  bool keeps_numbers = true;
  bool keeps_value_types = true;
  int levels = 0;  // of template arguments
};

std::vector<std::string> arguments_of(const Term& term, Cut cut) {
  constexpr std::size_t kMostArguments = 32;
  std::vector<std::string> texts;
  for (const Term& argument : term.arguments) {
    if (cut.levels == 0 || texts.size() == kMostArguments) break;
    if (argument.is_number() ? !cut.keeps_numbers : !argument.is_class() && !cut.keeps_value_types)
      continue;
    const std::vector<std::string> inner =
        arguments_of(argument, {cut.keeps_numbers, cut.keeps_value_types, cut.levels - 1});
    std::string text(argument.name);
    if (!inner.empty()) text += fmt::format("<{}>", fmt::join(inner, ", "));
    if (argument.is_number() || std::ranges::count(texts, text) == 0)
      texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace

std::optional<std::string> gist_of(std::string_view name, std::size_t width) {
  constexpr int kMostLevels = 6;
  constexpr std::size_t kNarrowest = 40;  // with less room, the name itself says more
  if (width < kNarrowest || !name.ends_with('>')) return std::nullopt;
  const Term term = parse_term(outer_parts(name, "::").back(), kMostLevels);
  const bool has_class = std::ranges::any_of(term.arguments, &Term::is_class);
  for (const Cut cut : {Cut{true, true, 3}, Cut{!has_class, true, 3}, Cut{!has_class, true, 2},
                        Cut{!has_class, !has_class, 2}, Cut{!has_class, !has_class, 1}}) {
    std::vector<std::string> arguments = arguments_of(term, cut);
    // With the last cut, the final arguments go too.
    for (; !arguments.empty(); arguments.pop_back()) {
      std::string text = fmt::format("{}<{}, ...>", term.name, fmt::join(arguments, ", "));
      if (text.size() <= width) return text;
      if (cut.levels > 1) break;
    }
  }
  return std::nullopt;
}

}  // namespace assay::binary
