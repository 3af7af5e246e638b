#include "analysis/tree/missing_lines.hpp"

#include <fmt/ranges.h>

#include "binary/names.hpp"
#include "structure/ownership.hpp"

namespace assay::analysis {
namespace {

using structure::Contexts;
using structure::FrameKind;

// binary_of and kernel_of name the code that lacks a source line, or return "" if it has one.
// Users do not compile frameworks and system libraries, so those are not named.
std::string binary_of(const Contexts& contexts, NodeId node) {
  const structure::Frame& frame = contexts.frame(node);
  const bool lacks = frame.kind == FrameKind::kFunction &&
                     !structure::is_system_binary(frame.module) &&
                     !structure::is_framework_binary(frame.module);
  return lacks ? frame.module : "";
}

std::string kernel_of(const Contexts& contexts, NodeId node) {
  if (contexts.frame(node).kind != FrameKind::kInstruction ||
      contexts.frame(contexts.parent(node)).kind == FrameKind::kLine)
    return "";
  while (contexts.frame(node).is_detail()) node = contexts.parent(node);
  return binary::shorten(contexts.frame(node).name, 40);
}

std::vector<std::string> culprits(const CallTree& tree, const char* metric,
                                  std::string (*culprit_of)(const Contexts&, NodeId)) {
  constexpr std::int64_t kLeastPart = 10;  // a tenth
  const auto column = tree.exclusive.find(metric);
  if (column == tree.exclusive.end()) return {};
  std::map<std::string, std::int64_t> amounts;
  std::int64_t total = 0;
  for (NodeId node = 0; node < column->second.size(); ++node) {
    const std::int64_t amount = column->second[node];
    if (amount != 0) amounts[culprit_of(tree.contexts, node)] += amount;
    total += amount;
  }
  std::vector<std::string> names;
  for (const auto& [name, amount] : amounts) {
    if (!name.empty() && amount >= total / kLeastPart) names.push_back(name);
  }
  return names;
}

}  // namespace

void note_missing_lines(const CallTree& tree, std::vector<std::string>& notes) {
  const auto note = [&](const std::vector<std::string>& names, std::string_view flag) {
    if (!names.empty())
      notes.push_back(
          fmt::format("no source lines for {}; compile with {}", fmt::join(names, ", "), flag));
  };
  note(culprits(tree, kCpuTime, binary_of), "-g");
  note(culprits(tree, kGpuSamples, kernel_of), "nvcc -lineinfo");
}

}  // namespace assay::analysis
