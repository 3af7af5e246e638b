#include "analysis/tree/folding.hpp"

#include "analysis/tree/frame_path.hpp"
#include "base/text.hpp"
#include "structure/ownership.hpp"

namespace assay::analysis {
namespace {

using structure::Contexts;
using structure::Frame;
using structure::FrameKind;

// A Python frame names only its file's last part. The whole path is in the places of what it calls.
std::vector<const std::string*> files_of_nodes(const Contexts& contexts) {
  std::vector<const std::string*> files(contexts.size());
  for (NodeId node = contexts.size() - 1; node != kRoot; --node) {
    const Frame& frame = contexts.frame(node);
    const NodeId parent = contexts.parent(node);
    const Frame& caller = contexts.frame(parent);
    const std::string* file = frame.place.file.empty() ? nullptr : &frame.place.file;
    if (file == nullptr && (frame.kind == FrameKind::kRange || frame.kind == FrameKind::kModule))
      file = files[node];
    if (file != nullptr && file->ends_with(caller.module)) files[parent] = file;
  }
  return files;
}

// Cython puts a function's package into its name, but not into that of its library.
bool is_framework_function(const Frame& frame) {
  return structure::is_framework_binary(frame.module) ||
         (frame.name.starts_with("__pyx_") && (base::contains(frame.name, "_4cupy_") ||
                                               base::contains(frame.name, "_13cupy_backends_")));
}

// Without recorded operators, these functions of PyTorch's native code stand for them.
std::optional<std::string> operator_named_by(const Frame& frame) {
  std::string_view name = frame.name;
  if (frame.kind != FrameKind::kFunction) return std::nullopt;
  if (name.starts_with("at::_ops::") && name.ends_with("::call")) return frame.name;
  if (base::consume(name, "torch::autograd::generated::") && name.ends_with("::apply"))
    return std::string(name.substr(0, name.find(':')));
  return std::nullopt;
}

bool is_wrapper(const Frame& frame) {
  return base::contains(frame.name, "<locals>") || base::contains(frame.name, "_call_impl");
}

class Folder {
 public:
  Folder(const Contexts& all, std::vector<bool> is_hidden)
      : all_(all), is_hidden_(std::move(is_hidden)), states_(all.size()) {
    node_for.push_back(kRoot);
    for (NodeId node = 1; node < all.size(); ++node) node_for.push_back(place(node));
  }

  Contexts folded;
  std::vector<NodeId> node_for;  // of each original node: the one that takes its values

 private:
  // `entry` and `site` are original nodes. Both are the root outside a framework.
  struct State {
    NodeId shown = kRoot;  // the nearest frame that is shown, in the folded tree
    NodeId entry = kRoot;  // the frame that names the framework's frames since then
    NodeId site = kRoot;   // the first of those, whose place is where the user's code called it
    bool is_on_gpu = false;
  };

  [[nodiscard]] Frame placed(Frame frame, NodeId site) const {
    if (site != kRoot) frame.place = all_.frame(site).place;
    if (structure::is_framework_file(frame.place.file)) frame.place = {};
    return frame;
  }

  NodeId place(NodeId node) {
    const Frame& frame = all_.frame(node);
    State& state = states_[node] = states_[all_.parent(node)];
    if (state.is_on_gpu) return state.shown = folded.child(state.shown, frame);
    if (!is_hidden_[node]) return show(frame, state);
    if (const std::optional<std::string> name = operator_named_by(frame))
      return show({FrameKind::kOperator, *name, "", frame.place}, state);
    if (state.site == kRoot) state.site = node;
    if (state.entry == kRoot || (!frame.is_detail() && is_wrapper(all_.frame(state.entry))))
      state.entry = node;
    if (folded.frame(state.shown).kind == FrameKind::kOperator) return state.shown;
    const Frame& entry = all_.frame(state.entry);
    return folded.child(state.shown, placed(entry.module.starts_with("<frozen importlib")
                                                ? Frame{FrameKind::kPython, "(import)"}
                                                : entry,
                                            state.site));
  }

  NodeId show(const Frame& frame, State& state) {
    state.shown = folded.child(state.shown, placed(frame, state.site));
    state.is_on_gpu = frame.kind == FrameKind::kKernel;
    // A range interrupts a framework's frames, but does not end them.
    if (frame.kind != FrameKind::kRange) state.entry = state.site = kRoot;
    return state.shown;
  }

  const Contexts& all_;
  std::vector<bool> is_hidden_;
  std::vector<State> states_;
};

}  // namespace

std::vector<bool> framework_nodes(const Contexts& contexts) {
  const std::vector<const std::string*> files = files_of_nodes(contexts);
  std::map<const std::string*, bool> known_files;
  std::vector<std::optional<std::pair<bool, bool>>> known_functions(contexts.frames().size());
  std::vector<bool> is_framework(contexts.size());
  std::vector<bool> is_within(contexts.size());  // the nearest code, skipping ranges, is framework
  for (NodeId node = 1; node < contexts.size(); ++node) {
    const Frame& frame = contexts.frame(node);
    const bool has_framework_caller = is_within[contexts.parent(node)];
    if (frame.kind == FrameKind::kPython) {
      const std::string* file = files[node] == nullptr ? &frame.module : files[node];
      const auto [known, is_new] = known_files.try_emplace(file);
      if (is_new) known->second = structure::is_framework_file(*file);
      // Code from a string, such as a dataclass's methods, belongs to whoever runs it.
      is_framework[node] = known->second || (has_framework_caller && file->starts_with('<'));
    } else if (frame.kind == FrameKind::kFunction) {
      std::optional<std::pair<bool, bool>>& known = known_functions[contexts.frame_id(node)];
      if (!known) known = {is_framework_function(frame), structure::is_system_binary(frame.module)};
      is_framework[node] = known->first || (has_framework_caller && known->second);
    } else {
      is_framework[node] =
          has_framework_caller && (frame.is_detail() || frame.kind == FrameKind::kInlined);
    }
    is_within[node] =
        is_framework[node] || (has_framework_caller && frame.kind == FrameKind::kRange);
  }
  return is_framework;
}

void fold_frameworks(CallTree& tree, const std::vector<std::string>& kept,
                     std::vector<run::Span>* spans) {
  std::vector<bool> is_hidden = framework_nodes(tree.contexts);
  for (const std::string& glob : kept) {
    const std::vector<bool> fitting = frames_fitting(tree.contexts, glob);
    for (NodeId node = 1; node < is_hidden.size(); ++node)
      is_hidden[node] = is_hidden[node] && !fitting[tree.contexts.frame_id(node)];
  }
  if (std::ranges::count(is_hidden, true) == 0) return;
  Folder folder(tree.contexts, std::move(is_hidden));
  tree.is_folded = true;
  tree.stored_nodes = std::move(folder.node_for);
  for (auto& [metric, column] : tree.exclusive) column = tree.from_stored(column);
  if (spans != nullptr) {
    for (run::Span& span : *spans) span.node = tree.stored_nodes[span.node];
  }
  tree.contexts = std::move(folder.folded);
}

}  // namespace assay::analysis
