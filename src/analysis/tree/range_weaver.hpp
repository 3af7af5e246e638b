// Puts NVTX ranges into call paths. A range goes below the last frame that a path shares with the
// one that pushed the range.
#pragma once

#include "analysis/tree/call_tree.hpp"

namespace assay::analysis {

class RangeWeaver {
 public:
  // A program that never pops nests without end, so ranges deeper than this replace each other.
  static constexpr std::size_t kDeepest = 64;

  RangeWeaver(structure::Contexts& contexts, const run::RangeList& ranges);

  // Returns the node for `path` with `range`, and the ranges around it, inserted as frames. If
  // the range is another thread's than `tid`, the whole path goes below that range's frame.
  NodeId weave(NodeId path, run::RangeNumber range, std::optional<run::Tid> tid);

  // Returns the node of the range's own frame.
  NodeId node_of(run::RangeNumber range);

 private:
  // What the instances of a range have in common. The first Kind in `kinds_` stands for no range.
  struct Kind {
    std::uint32_t parent = 0;
    std::uint32_t label = 0;
    NodeId pushed_at = kRoot;
    std::size_t depth = 0;
    bool is_guest = false;  // its parent is a range of another thread

    auto operator<=>(const Kind&) const = default;
  };

  // Returns the node below which helpers' paths go: where the range's own thread has its frame.
  NodeId anchor_of(std::uint32_t kind);
  NodeId weave_own(NodeId path, std::uint32_t innermost);

  structure::Contexts& contexts_;
  const run::RangeList& ranges_;
  std::vector<Kind> kinds_;
  std::vector<std::uint32_t> kind_of_;  // by range
  std::unordered_map<std::uint64_t, NodeId> woven_;
  std::unordered_map<std::uint64_t, NodeId> grafted_;
  std::unordered_map<std::uint32_t, NodeId> anchors_;  // by kind
};

}  // namespace assay::analysis
