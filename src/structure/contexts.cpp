#include "structure/contexts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/hash.hpp"

namespace assay::structure {

namespace {

constexpr std::size_t kFewestSlots = 16;

std::uint64_t hash_of_frame(const Frame& frame) {
  return base::hash(frame.name, base::hash(frame.place.file, frame.place.line));
}

// Returns the slot whose entry `fits`, or else the empty one where that entry belongs.
template <class Fits>
std::uint32_t& slot_in(std::vector<std::uint32_t>& slots, std::uint64_t hash, const Fits& fits) {
  for (;; ++hash) {
    std::uint32_t& slot = slots[hash & (slots.size() - 1)];
    if (slot == 0 || fits(slot)) return slot;
  }
}

}  // namespace

template <class AnyFrame>
FrameId Contexts::intern_hashed(AnyFrame&& frame, std::uint64_t hash) {
  if (2 * frames_.size() >= frame_slots_.size()) {
    frame_slots_.assign(std::max(kFewestSlots, 4 * frame_slots_.size()), 0);
    for (FrameId id = 0; id < frames_.size(); ++id)
      slot_in(frame_slots_, frame_hashes_[id], [](FrameId) { return false; }) = id + 1;
  }
  FrameId& slot = slot_in(frame_slots_, hash, [&](FrameId entry) {
    return frame_hashes_[entry - 1] == hash && frames_[entry - 1] == frame;
  });
  if (slot == 0) {
    frames_.push_back(std::forward<AnyFrame>(frame));
    frame_hashes_.push_back(hash);
    slot = static_cast<FrameId>(frames_.size());
  }
  return slot - 1;
}

Contexts::Contexts() { nodes_.push_back({kRoot, intern({FrameKind::kRoot, "(all)"})}); }

void Contexts::reserve(std::size_t nodes) {
  constexpr std::size_t kUsualFrames = 4096;
  nodes_.reserve(nodes);
  frames_.reserve(std::min(nodes, kUsualFrames));
  if (nodes > child_slots_.size()) make_child_slots(std::bit_ceil(nodes));
}

FrameId Contexts::intern(const Frame& frame) { return intern_hashed(frame, hash_of_frame(frame)); }

FrameId Contexts::intern(Frame&& frame) {
  const std::uint64_t hash = hash_of_frame(frame);
  return intern_hashed(std::move(frame), hash);
}

NodeId& Contexts::child_slot(NodeId parent, FrameId frame) {
  const std::uint64_t mixed = (parent * 0x9e3779b97f4a7c15 + frame) * 0xff51afd7ed558ccd;
  return slot_in(child_slots_, mixed >> 32, [&](NodeId node) {
    return nodes_[node].parent == parent && nodes_[node].frame == frame;
  });
}

void Contexts::make_child_slots(std::size_t count) {
  for (const NodeId node : std::exchange(child_slots_, std::vector<NodeId>(count))) {
    if (node != kRoot) child_slot(parent(node), frame_id(node)) = node;
  }
}

NodeId Contexts::child(NodeId parent, FrameId frame) {
  NodeId* slot = &nodes_[parent].first_child;
  if (*slot != kRoot && frame_id(*slot) != frame) {
    if (2 * later_children_ >= child_slots_.size())
      make_child_slots(std::max(kFewestSlots, 2 * child_slots_.size()));
    slot = &child_slot(parent, frame);
    later_children_ += *slot == kRoot ? 1 : 0;
  }
  if (*slot != kRoot) return *slot;
  *slot = size();
  nodes_.push_back({parent, frame});
  return size() - 1;
}

NodeId Contexts::descend(NodeId from, std::span<const Frame> frames) {
  for (const Frame& frame : frames) from = child(from, frame);
  return from;
}

std::vector<NodeId> Contexts::absorb(const Contexts& other, const std::vector<bool>& is_wanted) {
  std::vector<FrameId> frames;
  frames.reserve(other.frames_.size());
  for (FrameId id = 0; id < other.frames_.size(); ++id)
    frames.push_back(intern_hashed(other.frames_[id], other.frame_hashes_[id]));
  std::vector<NodeId> here = {kRoot};
  here.reserve(other.size());
  for (NodeId node = 1; node < other.size(); ++node) {
    here.push_back(is_wanted.empty() || is_wanted[node]
                       ? child(here[other.parent(node)], frames[other.frame_id(node)])
                       : kRoot);
  }
  return here;
}

std::vector<NodeId> Contexts::path_to(NodeId node) const {
  std::vector<NodeId> path;
  for (; node != kRoot; node = parent(node)) path.push_back(node);
  std::ranges::reverse(path);
  return path;
}

std::vector<std::vector<NodeId>> Contexts::children() const {
  std::vector<std::vector<NodeId>> below(size());
  for (NodeId node = 1; node < size(); ++node) below[parent(node)].push_back(node);
  return below;
}

Contexts Contexts::sorted() const {
  std::vector<std::vector<NodeId>> below = children();
  Contexts result;
  std::vector<std::pair<NodeId, NodeId>> pending = {{kRoot, kRoot}};  // with its new parent
  while (!pending.empty()) {
    const auto [node, new_parent] = pending.back();
    pending.pop_back();
    const NodeId copy = node == kRoot ? kRoot : result.child(new_parent, frame(node));
    std::ranges::sort(below[node], [&](NodeId a, NodeId b) { return frame(b) < frame(a); });
    for (const NodeId next : below[node]) pending.emplace_back(next, copy);
  }
  return result;
}

void Contexts::pack(base::Packer& out) const {
  out.add(std::ssize(frames_));
  for (const Frame& frame : frames_) frame.pack(out);
  out.add(size() - 1);
  for (NodeId node = 1; node < size(); ++node) {
    out.add(parent(node));
    out.add(frame_id(node));
  }
}

Contexts Contexts::unpack(base::Unpacker& in) {
  Contexts result;
  for (std::size_t left = in.count(); left > 0; --left) result.intern(Frame::unpack(in));
  for (std::size_t left = in.count(); left > 0; --left) {
    const NodeId parent = in.place(result.size());
    result.child(parent, in.place(result.frames_.size()));
  }
  return result;
}

}  // namespace assay::structure
