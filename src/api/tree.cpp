#include "analysis/tree/tree_claim.hpp"
#include "api/run_internal.hpp"

namespace assay {

TreeNode public_node(const analysis::TreeView& view, analysis::NodeId row) {
  const structure::Frame& frame = view.rows.frame(row);
  TreeNode node = {frame.name,       std::string(name_of(frame.kind)),
                   frame.module,     frame.place.file,
                   frame.place.line, frame.is_estimate};
  for (const auto& [metric, values] : view.values.metrics) {
    node.inclusive[metric] = values.inclusive[row];
    node.exclusive[metric] = values.exclusive[row];
  }
  return node;
}

void Scope::Impl::require_sound(const analysis::CallTree& tree) const {
  const std::vector<std::string> doubts =
      doubts_about_all(tree, subject.scope(), shared->exit_status);
  if (!doubts.empty()) base::fail<CannotTell>("{}: {}", subject.run().name(), doubts.front());
}

TreeNode Scope::tree() const {
  return impl_->answer(Needs::kFinishedProgram, [&] {
    impl_->subject.require_no_kernel_filter("tree");
    const run::Scope& scope = impl_->subject.scope();
    const analysis::CallTree tree = call_tree_of(scope, analysis::TreeShape::for_claims(scope));
    impl_->require_sound(tree);
    const analysis::TreeView view = analysis::view_of(tree, {});
    const std::vector<std::vector<analysis::NodeId>> children = view.rows.children();
    std::vector<TreeNode> nodes(view.rows.size());
    for (analysis::NodeId row = view.rows.size(); row-- > 0;) {
      nodes[row] = public_node(view, row);
      for (const analysis::NodeId child : children[row])
        nodes[row].children.push_back(std::move(nodes[child]));
    }
    return std::move(nodes.front());
  });
}

double Scope::tree_value(const std::string& formula) const {
  return impl_->answer(Needs::kFinishedProgram,
                       [&] { return analysis::evaluate_in_tree(formula, impl_->subject); });
}

Result Scope::check_tree(const std::string& claim) const {
  return impl_->answer(Needs::kFinishedProgram, [&] {
    return result_of(analysis::assert_tree(analysis::parse_tree_claim(claim))(impl_->subject));
  });
}

}  // namespace assay
