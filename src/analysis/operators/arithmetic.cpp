#include "analysis/operators/arithmetic.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace assay::analysis {
namespace {

using Numbers = std::vector<double>;

// A tensor has a type, and its sizes as its numbers. Other inputs have their values, if known.
struct Input {
  std::string_view text;
  std::string_view type;
  Numbers numbers;

  [[nodiscard]] double product(std::size_t from = 0) const {
    return std::accumulate(
        numbers.begin() + static_cast<std::ptrdiff_t>(std::min(from, numbers.size())),
        numbers.end(), 1.0, std::multiplies());
  }

  // The type's name has its width in bits, as in bf16 and f8e4m3.
  [[nodiscard]] double element_bytes() const {
    const std::size_t first = std::min(type.find_first_of("123456789"), type.size());
    const std::string_view digits =
        type.substr(first, type.find_first_not_of("0123456789", first) - first);
    return static_cast<double>(base::parse_integer(digits).value_or(0)) / 8;
  }

  [[nodiscard]] double bytes() const { return product() * element_bytes(); }
};

Input parse_input(std::string_view text) {
  Input input = {text};
  const std::size_t open = text.find('[');
  if (open != std::string_view::npos && text.ends_with(']')) {
    input.type = text.substr(0, open);
    text = text.substr(open + 1, text.size() - open - 2);
  }
  for (const std::string_view item : base::split(text, ',')) {
    const std::string_view word = base::trim(item);
    auto number = base::parse_integer(word);
    if (word == "True" || word == "False") number = word == "True" ? 1 : 0;
    if (!number) return {input.text};
    input.numbers.push_back(static_cast<double>(*number));
  }
  return input;
}

using Inputs = std::vector<Input>;

Inputs parse_inputs(std::string_view text) {
  Inputs inputs;
  int depth = 0;
  for (std::size_t start = 0, at = 0; at <= text.size() && !text.empty(); ++at) {
    if (at < text.size()) depth += text[at] == '[' ? 1 : 0;
    if (at < text.size()) depth -= text[at] == ']' ? 1 : 0;
    if (at < text.size() && (text[at] != ',' || depth > 0)) continue;
    inputs.push_back(parse_input(base::trim(text.substr(start, at - start))));
    start = at + 1;
  }
  return inputs;
}

// `first` is the place of the left factor. The right one follows it.
std::optional<Arithmetic> matrix_product(const Inputs& inputs, std::size_t first) {
  if (inputs.size() < first + 2) return std::nullopt;
  const Input& left = inputs[first];
  const Input& right = inputs[first + 1];
  if (left.type.empty() || left.numbers.size() < 2 || right.numbers.empty() ||
      left.numbers.back() == 0)
    return std::nullopt;
  const double columns = right.numbers.size() == 1 ? 1 : right.numbers.back();
  const double results = left.product() / left.numbers.back() * columns;
  return Arithmetic{2 * left.product() * columns, left.bytes() + right.bytes() +
                                                      (first > 0 ? inputs[0].bytes() : 0) +
                                                      results * left.element_bytes()};
}

// The inputs from `first` on are input, weight, bias, stride, padding, dilation and transposed. A
// backward operator has the output's gradient before them, and its mask of results last.
std::optional<Arithmetic> convolution(const Inputs& inputs, std::size_t first) {
  if (inputs.size() < first + 7 || inputs[first + 6].numbers.size() != 1) return std::nullopt;
  const Input& input = inputs[first];
  const Input& weight = inputs[first + 1];
  const std::size_t rank = input.numbers.size();
  if (rank < 3 || weight.numbers.size() != rank) return std::nullopt;
  const bool is_transposed = inputs[first + 6].numbers[0] != 0;
  double places = 1;
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    std::array<double, 3> steps = {};
    for (std::size_t at = 0; at < steps.size(); ++at) {
      const Numbers& given = inputs[first + 3 + at].numbers;
      if (given.empty()) return std::nullopt;
      steps.at(at) = given[std::min(axis, given.size() - 1)];
    }
    const auto [stride, padding, dilation] = steps;
    const double size = input.numbers[axis + 2];
    const double reach = dilation * (weight.numbers[axis + 2] - 1) + 1;
    if (stride <= 0) return std::nullopt;
    places *= is_transposed ? (size - 1) * stride - 2 * padding + reach
                            : std::floor((size + 2 * padding - reach) / stride) + 1;
  }
  const double batch = input.numbers[0];
  const double flops = 2 * batch * (is_transposed ? input.product(2) : places) * weight.product();
  const double channels = weight.numbers[is_transposed ? 1 : 0];
  const double bytes =
      input.bytes() + weight.bytes() + batch * channels * places * input.element_bytes();
  if (first == 0) return Arithmetic{flops, bytes};
  const Numbers& wanted = inputs.back().numbers;
  if (wanted.size() != 3) return std::nullopt;
  return Arithmetic{flops * (wanted[0] + wanted[1]), bytes * (wanted[0] + wanted[1])};
}

// The inputs from `first` on are query, key and value. The backward pass makes five products where
// the forward one makes two, and a causal mask skips half of each.
template <std::size_t kCausal>
std::optional<Arithmetic> attention(const Inputs& inputs, std::size_t first) {
  if (inputs.size() <= kCausal || inputs[kCausal].numbers.size() != 1) return std::nullopt;
  const auto& [query, key, value] = std::tie(inputs[first], inputs[first + 1], inputs[first + 2]);
  if (query.numbers.size() != 4 || key.numbers.size() != 4 || value.numbers.size() != 4)
    return std::nullopt;
  const double queries = query.numbers[2];
  const double keys = key.numbers[2];
  const double diagonal = std::min(queries, keys);
  const double pairs =
      inputs[kCausal].numbers[0] == 0 ? queries * keys : (queries - diagonal / 2) * diagonal;
  const double heads = query.numbers[0] * query.numbers[1];
  const double bytes = query.bytes() + key.bytes() + value.bytes() +
                       heads * queries * value.numbers[3] * query.element_bytes();
  const double flops = 2 * heads * pairs * (query.numbers[3] + value.numbers[3]);
  return first == 0 ? Arithmetic{flops, bytes} : Arithmetic{2.5 * flops, 2 * bytes};
}

struct Formula {
  std::string_view names;
  std::optional<Arithmetic> (*evaluate)(const Inputs&, std::size_t first);
  std::size_t first = 0;
};

constexpr auto kArithmetic = std::to_array<Formula>({
    {"mm bmm mv _scaled_mm _int_mm", matrix_product},
    {"addmm addmm_ _addmm_activation baddbmm baddbmm_ addmv", matrix_product, 1},
    {"convolution", convolution},
    {"convolution_backward", convolution, 1},
    {"_scaled_dot_product_flash_attention", attention<4>},
    {"_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention", attention<6>},
    {"_scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward",
     attention<11>, 1},
    {"_scaled_dot_product_cudnn_attention_backward", attention<14>, 1},
});

const Formula* formula_of(std::string_view name) {
  if (!base::consume(name, "aten::")) return nullptr;
  const auto* found = std::ranges::find_if(
      kArithmetic, [&](const Formula& formula) { return base::has_item(formula.names, name); });
  return found == kArithmetic.end() ? nullptr : found;
}

}  // namespace

bool has_arithmetic(std::string_view name) { return formula_of(name) != nullptr; }

std::optional<Arithmetic> arithmetic_of(const run::OperatorKind& kind) {
  const Formula* formula = formula_of(kind.name);
  return formula == nullptr ? std::nullopt
                            : formula->evaluate(parse_inputs(kind.inputs), formula->first);
}

std::string tensors_among(std::string_view inputs) {
  std::string text;
  for (const Input& input : parse_inputs(inputs)) {
    if (!input.type.empty()) text.append(text.empty() ? "" : ", ").append(input.text);
  }
  return text;
}

}  // namespace assay::analysis
