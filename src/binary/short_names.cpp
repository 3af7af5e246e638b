#include "binary/short_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "binary/names.hpp"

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

// Returns the namespaces before a name's last part, unless they are PyTorch's or take much room.
std::string qualifier_of(std::span<const std::string_view> scopes) {
  constexpr std::size_t kLongest = 16;
  std::string text;
  for (const std::string_view scope : scopes) {
    if (!scope.starts_with('(')) text += fmt::format("{}::", scope);
  }
  return text.size() > kLongest || text.starts_with("at::") ? "" : text;
}

// The functions that share one short name, by their whole text. Each points at its labels.
using Namesakes = std::map<std::string, std::vector<std::string*>>;

std::size_t first_difference(const Namesakes& namesakes) {
  const std::string& first = namesakes.begin()->first;
  const std::string& last = namesakes.rbegin()->first;
  return static_cast<std::size_t>(std::ranges::mismatch(first, last).in1 - first.begin());
}

std::string excerpt_around(std::string_view text, std::size_t place) {
  constexpr std::size_t kBefore = 14;
  constexpr std::size_t kAfter = 18;
  const std::size_t start = place - std::min(place, kBefore);
  const std::size_t end = place + kAfter;
  return fmt::format(" [{}{}{}]", start > 0 ? "..." : "", text.substr(start, end - start),
                     end < text.size() ? "..." : "");
}

// Each round adds an excerpt to the labels. Numbers tell apart what a few excerpts cannot.
void tell_apart(const Namesakes& namesakes, int excerpts_left) {
  if (namesakes.size() < 2) return;
  const std::size_t place = first_difference(namesakes);
  std::map<std::string, Namesakes> by_mark;
  for (const auto& [text, labels] : namesakes) {
    const std::string mark =
        excerpts_left == 0 ? fmt::format(" #{}", by_mark.size() + 1) : excerpt_around(text, place);
    for (std::string* label : labels) *label += mark;
    by_mark[mark].emplace(text, labels);
  }
  for (const auto& [mark, alike] : by_mark) tell_apart(alike, excerpts_left - 1);
}

}  // namespace

std::optional<std::string> gist_of(std::string_view name, std::size_t width) {
  constexpr int kMostLevels = 6;
  constexpr std::size_t kNarrowest = 40;  // with less room, the name itself says more
  if (width < kNarrowest || !name.ends_with('>')) return std::nullopt;
  const std::vector<std::string_view> parts = outer_parts(name, "::");
  const std::string qualifier = qualifier_of(std::span(parts).first(parts.size() - 1));
  const Term term = parse_term(parts.back(), kMostLevels);
  const bool has_class = std::ranges::any_of(term.arguments, &Term::is_class);
  for (const Cut cut : {Cut{true, true, 3}, Cut{!has_class, true, 3}, Cut{!has_class, true, 2},
                        Cut{!has_class, !has_class, 2}, Cut{!has_class, !has_class, 1}}) {
    std::vector<std::string> arguments = arguments_of(term, cut);
    // With the last cut, the final arguments go too.
    for (; !arguments.empty(); arguments.pop_back()) {
      std::string text =
          fmt::format("{}{}<{}, ...>", qualifier, term.name, fmt::join(arguments, ", "));
      if (text.size() <= width) return text;
      if (cut.levels > 1) break;
    }
  }
  return std::nullopt;
}

ShortNames::ShortNames(const std::vector<std::string>& mangled_names) {
  std::map<std::string, std::vector<const std::string*>> by_label;
  for (const std::string& mangled : mangled_names) {
    const auto [entry, is_new] = by_mangled_.try_emplace(mangled);
    if (!is_new) continue;
    entry->second = shorten(name_of(mangled));
    by_label[entry->second].push_back(&entry->first);
  }
  for (const auto& [label, functions] : by_label) {
    if (functions.size() < 2) continue;
    // The signature also tells overloads apart.
    Namesakes namesakes;
    for (const std::string* mangled : functions)
      namesakes[signature_of(*mangled)].push_back(&by_mangled_[*mangled]);
    tell_apart(namesakes, 2);
  }
}

std::string ShortNames::of(const std::string& mangled) const {
  const auto found = by_mangled_.find(mangled);
  return found == by_mangled_.end() ? shorten(name_of(mangled)) : found->second;
}

}  // namespace assay::binary
