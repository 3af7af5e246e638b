#include "sass/lanes/plan.hpp"

#include <set>

namespace assay::sass::lanes {
namespace {

// A warp is taken to be converged, so it never takes the jump that is there for when it is not.
std::vector<Source> conditions_of(const Code& code, const Block& block) {
  if (!block.condition && block.edges.size() < 2) return {};
  const Statement jump = code.parse(block.end - 1);
  if (jump.has("DIV")) return {Source()};
  std::vector<Source> conditions;
  if (jump.guard) conditions.push_back(source_of(*jump.guard));
  for (const Operand& operand : jump.operands) {
    if (operand.is_predicate()) conditions.push_back(source_of(operand));
  }
  return conditions;
}

// Returns the blocks of a routine, each before its successors but for the jumps back of loops.
std::vector<BlockId> reverse_postorder(const FlowGraph& graph, BlockId entry) {
  std::vector<BlockId> order;
  std::vector<bool> seen(graph.blocks.size());
  std::vector<std::pair<BlockId, std::size_t>> path = {{entry, 0}};
  seen[entry] = true;
  while (!path.empty()) {
    const std::vector<Edge>& edges = graph.blocks[path.back().first].edges;
    if (path.back().second == edges.size()) {
      order.push_back(path.back().first);
      path.pop_back();
      continue;
    }
    const Edge& edge = edges[edges.size() - ++path.back().second];
    if (edge.kind == EdgeKind::kCall || seen[edge.to]) continue;
    seen[edge.to] = true;
    path.emplace_back(edge.to, 0);
  }
  std::ranges::reverse(order);
  return order;
}

// Finds the instructions whose results are needed, by going backwards from accesses and jumps.
class Slicer {
 public:
  Slicer(const Plan& plan, const code::DataFlow& data)
      : plan_(plan), data_(data), needed_in_(plan.blocks.size()), steps_(plan.code.size()) {
    std::vector<std::optional<RegisterSet>> seen_out(plan.blocks.size());
    for (bool changed = true; changed;) {
      changed = false;
      for (auto id = static_cast<BlockId>(plan.blocks.size()); id-- > 0;) {
        const RegisterSet out = needed_after(id);
        if (seen_out[id] == out) continue;
        seen_out[id] = out;
        needed_in_[id] = needed_before(id, out);
        changed = true;
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Step>& step_at(Index index) { return steps_[index]; }
  [[nodiscard]] const RegisterSet& needed_in(BlockId block) const { return needed_in_[block]; }

 private:
  [[nodiscard]] RegisterSet needed_after(BlockId id) const {
    RegisterSet needed;
    for (const Edge& edge : plan_.graph.blocks[id].edges) needed |= needed_in_[edge.to];
    for (const BlockId place : plan_.graph.blocks[id].returns_to) needed |= needed_in_[place];
    for (const Source& condition : plan_.blocks[id].conditions) {
      if (condition.kind == Source::Kind::kRegister) needed.set(condition.number);
    }
    return needed;
  }

  RegisterSet needed_before(BlockId id, RegisterSet needed) {
    const Block& block = plan_.graph.blocks[id];
    std::size_t site = plan_.blocks[id].end_site;
    for (Index index = block.end; index-- > block.first;) {
      const Effects& effects = data_.effects(index);
      if ((effects.writes & needed).any()) {
        if (!steps_[index])
          steps_[index] = std::make_unique<Step>(step_of(plan_.code, index, effects));
        if (!effects.guard) needed &= ~effects.writes;
        steps_[index]->add_reads(needed);
      }
      while (site > 0 && plan_.sites[site - 1].index == index)
        plan_.sites[--site].add_reads(needed);
    }
    return needed;
  }

  const Plan& plan_;
  const code::DataFlow& data_;
  std::vector<RegisterSet> needed_in_;
  std::vector<std::unique_ptr<Step>> steps_;
};

// Returns the registers that a routine writes, or nothing if it has an access or a call.
std::optional<RegisterSet> only_writes_of(const Plan& plan, const Region& routine,
                                          const code::DataFlow& data) {
  RegisterSet writes;
  for (const BlockId id : routine.blocks) {
    const Block& block = plan.graph.blocks[id];
    if (plan.blocks[id].first_site != plan.blocks[id].end_site || block.after_call()) return {};
    for (Index index = block.first; index < block.end; ++index)
      writes |= data.effects(index).writes;
  }
  return writes;
}

}  // namespace

Plan::Plan(Flow& flow) : code(flow.code()), graph(flow.graph()), blocks(graph.blocks.size()) {
  for (BlockId id = 0; id < blocks.size(); ++id) {
    blocks[id].first_site = sites.size();
    for (Index index = graph.blocks[id].first; index < graph.blocks[id].end; ++index)
      std::ranges::move(sites_of(code, index), std::back_inserter(sites));
    blocks[id].end_site = sites.size();
    blocks[id].conditions = conditions_of(code, graph.blocks[id]);
  }
  if (sites.empty()) return;
  for (const code::Loop& loop : flow.loops().loops()) loops.push_back({.blocks = loop.blocks});
  order_routine(0, flow.loops());
  for (const Block& block : graph.blocks) {
    for (const Edge& edge : block.edges) {
      if (edge.kind == EdgeKind::kCall && !routines.contains(edge.to))
        order_routine(edge.to, flow.loops());
    }
  }
  keep_needed_steps(flow);
}

void Plan::keep_needed_steps(Flow& flow) {
  Slicer slicer(*this, flow.data_flow());
  std::map<BlockId, std::optional<RegisterSet>> writes;
  for (const auto& [entry, routine] : routines)
    writes[entry] = only_writes_of(*this, routine, flow.data_flow());
  for (BlockId id = 0; id < blocks.size(); ++id) {
    const Block& block = graph.blocks[id];
    for (Index index = block.first; index < block.end; ++index) {
      if (const auto& step = slicer.step_at(index)) blocks[id].steps.push_back(std::move(*step));
    }
    blocks[id].needed = slicer.needed_in(id);
    const std::optional<BlockId> after = block.after_call();
    blocks[id].calls_in_vain = after && std::ranges::all_of(block.edges, [&](const Edge& edge) {
                                 if (edge.kind != EdgeKind::kCall) return true;
                                 const std::optional<RegisterSet>& written = writes.at(edge.to);
                                 return written && (*written & slicer.needed_in(*after)).none();
                               });
  }
}

void Plan::order_routine(BlockId entry, const code::LoopForest& forest) {
  Region& routine = routines[entry];
  routine.blocks = reverse_postorder(graph, entry);
  std::vector<std::vector<std::size_t>> loops_around(blocks.size());
  for (std::size_t loop = 0; loop < loops.size(); ++loop) {
    for (const BlockId id : forest.loops()[loop].blocks) loops_around[id].push_back(loop);
  }
  std::set<std::size_t> placed;
  for (const BlockId id : routine.blocks) {
    Region* region = &routine;
    for (const std::size_t loop : loops_around[id]) {
      if (placed.insert(loop).second) {
        region->items.push_back({id, loop});
        region->has_inner_loops = true;
        loops[loop].items.clear();
        loop_of_header_[id] = loop;
      }
      region = &loops[loop];
    }
    region->items.push_back({id});
  }
  std::ranges::sort(routine.blocks);
  number(routine);
}

void Plan::number(Region& region) {
  for (const Region::Item& item : region.items) {
    if (item.loop) {
      number(loops[*item.loop]);
      continue;
    }
    block_at_[next_position_] = item.block;
    blocks[item.block].position = next_position_++;
  }
  region.end_position = next_position_++;
}

// The paths are advanced in order until one is left. A jump back leads to the end of its loop, and
// from there to all of the loop's exits.
std::size_t Plan::meeting_point(BlockId block) {
  const auto [known, is_new] = meeting_points_.try_emplace(block, next_position_);
  if (!is_new) return known->second;
  std::map<std::size_t, const Region*> front;
  const auto advance = [&](BlockId from, std::size_t now, const Region* left) {
    for (const Edge& edge : graph.blocks[from].edges) {
      if (edge.kind == EdgeKind::kCall) continue;
      if (left != nullptr && std::ranges::binary_search(left->blocks, edge.to)) continue;
      const auto loop = loop_of_header_.find(edge.to);
      if (blocks[edge.to].position > now) {
        front.emplace(blocks[edge.to].position, nullptr);
      } else if (loop != loop_of_header_.end() && loops[loop->second].end_position > now) {
        front.emplace(loops[loop->second].end_position, &loops[loop->second]);
      } else {
        front.emplace(next_position_, nullptr);
      }
    }
    // The paths that return from a subroutine meet in its caller.
    if (!graph.blocks[from].returns_to.empty()) front.emplace(next_position_, nullptr);
  };
  advance(block, blocks[block].position, nullptr);
  while (front.size() > 1) {
    const auto [position, loop] = *front.begin();
    front.erase(front.begin());
    if (loop == nullptr) {
      advance(block_at_.at(position), position, nullptr);
    } else {
      for (const BlockId member : loop->blocks) advance(member, position, loop);
    }
  }
  if (!front.empty()) known->second = front.begin()->first;
  return known->second;
}

std::vector<bool> Plan::untried_blocks() const {
  std::vector<bool> untried(blocks.size());
  std::vector<BlockId> pending;
  for (BlockId id = 0; id < blocks.size(); ++id) {
    untried[id] = blocks[id].was_run && blocks[id].is_open;
    if (untried[id]) pending.push_back(id);
  }
  while (!pending.empty()) {
    const Block& block = graph.blocks[pending.back()];
    pending.pop_back();
    for (const Edge& edge : block.edges) {
      if (blocks[edge.to].was_run || untried[edge.to]) continue;
      untried[edge.to] = true;
      pending.push_back(edge.to);
    }
  }
  return untried;
}

std::vector<bool> Plan::seen_blocks() const {
  std::vector<bool> seen(blocks.size());
  for (BlockId id = 0; id < blocks.size(); ++id) {
    if (!blocks[id].was_run) continue;
    seen[id] = true;
    for (const Edge& edge : graph.blocks[id].edges) {
      if (edge.kind != EdgeKind::kCall || !blocks[id].calls_in_vain) continue;
      for (const BlockId called : routines.at(edge.to).blocks) seen[called] = true;
    }
  }
  return seen;
}

bool Plan::reads(Special special) const {
  return std::ranges::any_of(blocks, [&](const PlannedBlock& block) {
    return std::ranges::any_of(block.steps, [&](const Step& step) {
      return step.op == Op::kSpecial && step.mode == static_cast<std::uint8_t>(special);
    });
  });
}

}  // namespace assay::sass::lanes
