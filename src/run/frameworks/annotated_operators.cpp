#include "run/frameworks/annotated_operators.hpp"

#include "base/text.hpp"
#include "run/frameworks/omissions.hpp"
#include "run/operators.hpp"
#include "run/writer.hpp"

namespace assay::run {
namespace {

struct Annotation {
  std::string_view name;
  std::optional<std::int64_t> sequence;
  bool is_stashed = false;  // this is how old versions mark a backward node
  std::string_view sizes;
};

// Returns nothing unless all that follows the name is in PyTorch's form.
std::optional<Annotation> parse_annotation(std::string_view text) {
  const std::size_t end = std::min({text.find(", seq = "), text.find(", stashed seq = "),
                                    text.find(", op_id = "), text.find(", sizes = [")});
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  Annotation annotation = {text.substr(0, end)};
  text.remove_prefix(end);
  const auto take_number = [&] {
    const std::string_view digits = text.substr(0, text.find(','));
    text.remove_prefix(digits.size());
    return base::parse_integer(digits);
  };
  annotation.is_stashed = base::consume(text, ", stashed seq = ");
  if (annotation.is_stashed || base::consume(text, ", seq = ")) {
    annotation.sequence = take_number();
    if (!annotation.sequence) return std::nullopt;
  }
  const bool has_id = base::consume(text, ", op_id = ");
  if (has_id && !take_number()) return std::nullopt;
  // A program may well name its own range "prefill, seq = 128".
  if (!has_id && !base::contains(annotation.name, "::") &&
      !base::contains(annotation.name, "Backward"))
    return std::nullopt;
  if (base::consume(text, ", sizes = ")) {
    annotation.sizes = text.substr(0, text.find(", input_op_ids = "));
  } else if (!text.empty()) {
    return std::nullopt;
  }
  return annotation;
}

// Turns "[[8, 16], [], [[2], [3]]]" into "_[8,16], _, [_[2], _[3]]". The ranges have no types.
std::string inputs_of_sizes(std::string_view sizes) {
  std::string inputs;
  if (!base::consume(sizes, "[") || !sizes.ends_with(']')) return inputs;
  sizes.remove_suffix(1);
  while (!sizes.empty()) {
    if (base::consume(sizes, "[]")) {
      inputs += '_';
    } else if (sizes.size() > 1 && sizes[0] == '[' && sizes[1] != '[') {
      inputs += '_';
      std::ranges::remove_copy(base::take_until(sizes, ']'), std::back_inserter(inputs), ' ');
      inputs += ']';
    } else {
      inputs += sizes.front();
      sizes.remove_prefix(1);
    }
  }
  return inputs;
}

bool is_named_like_a_node(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

}  // namespace

RangeList AnnotatedOperators::take_from(RangeList ranges) {
  std::vector<std::optional<Annotation>> annotations;
  for (const Label& label : ranges.labels())
    annotations.push_back(label.domain.empty() ? parse_annotation(label.name) : std::nullopt);
  if (std::ranges::none_of(annotations, [](const auto& any) { return any.has_value(); }))
    return ranges;

  RangeList plain;
  plain.ranges = std::move(ranges.ranges);
  struct Node {
    std::string_view name;
    Time end = 0;
  };
  std::map<Tid, Node> running_nodes;
  for (Range& range : plain.ranges) {
    const Label& label = ranges.labels()[range.label];
    const std::optional<Annotation>& found = annotations[range.label];
    range.label = plain.label_number(found ? found->name : label.name, label.domain);
    // The ranges of record_function() get an id too, but are not operators.
    if (!found || (!found->sequence && !base::contains(found->name, "::"))) continue;

    Node& node = running_nodes[range.tid];
    std::string_view name = found->name;
    if (base::consume(name, kBackwardPrefix)) node = {name, range.end};
    const bool is_in_node = range.start < node.end;
    Entry entry = {range};
    entry.range.label = labels_.label_number(found->name, inputs_of_sizes(found->sizes));
    entry.is_backward =
        found->is_stashed || (is_in_node && name == node.name) || is_named_like_a_node(name);
    // A forward operator that a node runs again counts in the sequence of another thread.
    if (found->sequence >= 0 && (entry.is_backward || !is_in_node))
      entry.link = static_cast<std::uint64_t>(found->sequence.value_or(0)) + 1;
    processes_[range.pid].entries.push_back(entry);
  }
  return plain;
}

void AnnotatedOperators::write(Writer& writer) {
  for (const auto& [pid, process] : std::exchange(processes_, {})) {
    if (process.is_left_out) continue;
    writer.set(kAnnotatedOperatorsKey, kRecorded);
    OperatorWriter out(writer, pid);
    for (const auto& [range, link, is_backward] : process.entries) {
      const Label& label = labels_.labels()[range.label];
      out.add(OperatorRecord{label.name, label.domain, range.tid, range.start, range.end,
                             range.path, link, is_backward});
    }
  }
}

}  // namespace assay::run
