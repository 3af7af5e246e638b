#include "analysis/operators/operator_names.hpp"

#include "base/text.hpp"

namespace assay::analysis {
namespace {

constexpr std::string_view kInductorsOwn = "convert_element_type prepare_softmax_online";

// Inductor joins the names with underscores, which they also contain. So the longest known wins.
std::string_view take_operator(std::string_view& joined) {
  std::size_t size = std::min(joined.find('_', joined.find_first_not_of('_')), joined.size());
  for (std::size_t end = size; end <= joined.size(); ++end) {
    const std::string_view name = joined.substr(0, end);
    if ((end == joined.size() || joined[end] == '_') && !name.ends_with('_') &&
        (std::ranges::binary_search(aten_names(), name) || base::has_item(kInductorsOwn, name)))
      size = end;
  }
  const std::string_view name = joined.substr(0, size);
  joined.remove_prefix(std::min(size + 1, joined.size()));
  return name;
}

}  // namespace

const std::vector<std::string_view>& aten_names() {
  static const std::vector<std::string_view> kNames = base::split(
#include "analysis/operators/aten_names.inc"
  );
  return kNames;
}

std::optional<std::string> fused_operators_of(std::string_view kernel) {
  constexpr std::string_view kMark = "_fused_";
  const std::size_t mark = kernel.find(kMark);
  if (!kernel.starts_with("triton_") || mark == std::string_view::npos) return std::nullopt;
  std::string_view joined = kernel.substr(mark + kMark.size());
  while (!joined.empty() && base::is_digit(joined.back())) joined.remove_suffix(1);
  if (joined.ends_with('_')) joined.remove_suffix(1);
  std::string text;
  while (!joined.empty())
    text.append(text.empty() ? "fused: " : ", ").append(take_operator(joined));
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace assay::analysis
