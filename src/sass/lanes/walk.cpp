#include "sass/lanes/walk.hpp"

#include <set>

namespace assay::sass::lanes {
namespace {

using WarpPointer = std::unique_ptr<Warp>;

// A value takes about 250 bytes, so this bounds both the time and the memory of a trial.
constexpr std::size_t kMostValues = 600'000;

class Walker {
 public:
  Walker(Plan& plan, const Trial& trial, Words& words, ValuePool& pool,
         const std::function<void(const Sighting&)>& see)
      : plan_(plan),
        trial_(trial),
        pool_(pool),
        evaluator_(trial, words, pool),
        see_(see),
        waiting_(plan.blocks.size()) {}

  bool run() {
    Value& unset = pool_.make();
    unset.unset = kAllLanes;
    auto warp = std::make_unique<Warp>();
    warp->lanes = trial_.lanes();
    warp->registers.fill(plan_.code.is_kernel ? &unset : &evaluator_.unknown(kFromUnfollowed));
    run_routine(0, std::move(warp));
    return pool_.size() < kMostValues;
  }

 private:
  struct RunningLoop {
    const Region* region = nullptr;
    Warp at_entry;
    LaneMask left = 0;
    LaneMask must_leave = 0;  // in the last round, the lanes that have found no exit so far
  };

  // Returns the warp as it comes back, or null if it never does.
  WarpPointer run_routine(BlockId entry, WarpPointer warp) {
    const Region& routine = plan_.routines.at(entry);
    WarpPointer returned_before = std::exchange(returned_, nullptr);
    std::vector<RunningLoop> loops_before = std::exchange(loops_, {});
    running_.insert(entry);
    waiting_[entry] = std::move(warp);
    // A second pass takes up the paths that jump into the middle of an earlier loop.
    for (int pass = 0; pass < 2; ++pass) run_items(routine);
    drop_waiting(routine);
    running_.erase(entry);
    loops_ = std::move(loops_before);
    return std::exchange(returned_, std::move(returned_before));
  }

  void run_items(const Region& region) {
    for (const Region::Item& item : region.items) {
      if (pool_.size() >= kMostValues) return;
      if (item.loop) {
        run_loop(plan_.loops[*item.loop]);
      } else if (waiting_[item.block]) {
        run_block(item.block);
      }
    }
  }

  Warp* first_waiting(const Region& region) {
    if (const WarpPointer& at_top = waiting_[region.items.front().block]) return at_top.get();
    const auto id = std::ranges::find_if(region.blocks, [&](BlockId at) { return !!waiting_[at]; });
    return id == region.blocks.end() ? nullptr : waiting_[*id].get();
  }

  void drop_waiting(const Region& region) {
    for (const BlockId id : region.blocks) {
      if (std::exchange(waiting_[id], nullptr)) plan_.was_cut_short = true;
    }
  }

  // A loop runs the rounds that the trial asks for, if it has values left, and on while that is
  // cheap.
  void run_loop(const Region& loop) {
    Warp* warp = first_waiting(loop);
    if (warp == nullptr) return;
    if (runs_loops_to_their_ends()) {
      run_to_its_end(loop);
      return;
    }
    const bool is_long = trial_.loops == (loop.has_inner_loops ? Trial::Loops::kLongOuter
                                                               : Trial::Loops::kLongInner);
    const int most_rounds = is_long ? 66 : 3 + static_cast<int>(trial_.seed % 3);
    const std::size_t affordable = pool_.size() + (is_long ? 3000 : 100);
    const int fewest_rounds = is_long ? 3 : trial_.fewest_rounds();
    loops_.push_back({&loop, *warp});
    std::optional<Warp> second;
    for (int round = 1; warp != nullptr; ++round, warp = first_waiting(loop)) {
      const bool is_last = round >= most_rounds || pool_.size() > kMostValues / 8 ||
                           (round >= fewest_rounds && pool_.size() > affordable);
      if (warp->split_until != 0 && warp->split_until <= loop.end_position) warp->split_until = 0;
      if (is_long && round == 2) second = *warp;
      if (is_last && second && round > 2) leap(*warp, loops_.back().at_entry, *second, round - 1);
      if (is_last) loops_.back().must_leave = ~loops_.back().left;
      run_items(loop);
      if (is_last) break;
    }
    drop_waiting(loop);
    loops_.pop_back();
  }

  [[nodiscard]] bool runs_loops_to_their_ends() const {
    return trial_.loops == Trial::Loops::kToTheirEnds;
  }

  // Gives up on a loop that goes on and on, as any does whose bound is a parameter.
  void run_to_its_end(const Region& loop) {
    constexpr int kMostRounds = 256;
    for (int round = 0; round < kMostRounds && pool_.size() < kMostValues / 8; ++round) {
      Warp* warp = first_waiting(loop);
      if (warp == nullptr || plan_.was_cut_short) break;
      if (warp->split_until != 0 && warp->split_until <= loop.end_position) warp->split_until = 0;
      run_items(loop);
    }
    drop_waiting(loop);
  }

  // Moves the counters of a loop far ahead, to show what changes only after many rounds.
  void leap(Warp& warp, const Warp& first, const Warp& second, std::uint32_t rounds) {
    constexpr std::uint32_t kRoundsSkipped = 4099;
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      const Value& now = *warp.registers[slot];
      const LaneWords& start = first.registers[slot]->lanes;
      const LaneWords& next = second.registers[slot]->lanes;
      if (&now == second.registers[slot] || Register::in_slot(slot).is_predicate()) continue;
      const LaneMask uneven = lanes_where([&](int lane) {
        return now.lanes[lane] != start[lane] + rounds * (next[lane] - start[lane]);
      });
      if ((uneven & warp.lanes) != 0) continue;
      Value& later = pool_.make() = now;
      later.chooser = nullptr;
      for (int lane = 0; lane < kLanes; ++lane)
        later.lanes[lane] += kRoundsSkipped * (next[lane] - start[lane]);
      warp.registers[slot] = &later;
    }
    ++warp.detours;
  }

  void run_block(BlockId id) {
    WarpPointer warp = std::move(waiting_[id]);
    PlannedBlock& block = plan_.blocks[id];
    block.was_run = true;
    is_open_ = !loops_.empty() || was_split_by_block_;
    if (block.position >= warp->split_until) warp->split_until = 0;
    std::size_t site = block.first_site;
    for (const Step& step : block.steps) {
      for (; site < block.end_site && plan_.sites[site].index <= step.index; ++site)
        sight(site, *warp);
      evaluator_.run(step, *warp);
    }
    for (; site < block.end_site; ++site) sight(site, *warp);
    // A block without steps must still use up the trial's allowance.
    pool_.make();
    block.is_open = block.is_open || is_open_;
    leave_block(id, std::move(warp));
  }

  void sight(std::size_t number, Warp& warp) {
    const AccessSite& site = plan_.sites[number];
    evaluator_.enter(warp, nullptr);
    const Truth runs = evaluator_.all_of(site.conditions);
    LaneMask lanes = warp.lanes & runs.may_hold();
    is_open_ = is_open_ || (runs.origins & ~kFromThread) != 0;
    if (site.kind.matrices > 0) lanes &= kAllLanes >> (kLanes - 8 * site.kind.matrices);
    if (lanes == 0) return;
    evaluator_.enter(warp, site.conditions.empty() ? nullptr : &site.conditions.front());
    const Value& base = evaluator_.read(site.base);
    const Value& uniform = evaluator_.read(site.uniform);
    Value address;
    address.inherit(base);
    address.inherit(uniform);
    address.addends = base.addends | uniform.addends;
    // The hardware traps on an address that is not aligned, so no real sample gives one.
    const std::uint32_t alignment = 0U - static_cast<std::uint32_t>(site.kind.bytes);
    for (int lane = 0; lane < kLanes; ++lane) {
      address.lanes[lane] =
          (base.lanes[lane] * site.scale + uniform.lanes[lane] + site.offset) & alignment;
    }
    Origins high = site.is_base_wide ? evaluator_.read(site.base.next_word()).addends : 0;
    if (site.is_uniform_wide) high |= evaluator_.read(site.uniform.next_word()).addends;
    see_({number, address, high, lanes,
          warp.detours == 0 && (lanes & ~runs.holds & ~runs.unknown) == 0});
  }

  void leave_block(BlockId id, WarpPointer warp) {
    const Block& block = plan_.graph.blocks[id];
    const auto skip = std::ranges::find(block.edges, EdgeKind::kFallThrough, &Edge::kind);
    const std::vector<Source>& conditions = plan_.blocks[id].conditions;
    if (skip == block.edges.end()) {
      jump(id, std::move(warp));
      return;
    }
    const bool has_jump = block.edges.size() > 1 || block.condition;
    if (!has_jump) {
      arrive(skip->to, std::move(warp));
      return;
    }

    evaluator_.enter(*warp, nullptr);
    const Truth taken = evaluator_.all_of(conditions);
    if ((taken.origins & ~kFromThread) != 0) plan_.blocks[id].is_open = true;
    if ((taken.origins & ~kFromThread) != 0 &&
        (warp->lanes & ~(taken.sampled | taken.unknown)) != 0) {
      plan_.was_cut_short = true;
    }
    if ((taken.origins & kFromBlock) != 0 && taken.sampled != kAllLanes) was_split_by_block_ = true;
    if ((taken.unknown & warp->lanes) != 0)
      warp->split_until = std::max(warp->split_until, plan_.meeting_point(id));
    if (((taken.sampled | taken.unknown) & warp->lanes) != 0) warp->deciders |= taken.origins;
    const auto target = std::ranges::find(block.edges, EdgeKind::kBranch, &Edge::kind);
    if (target != block.edges.end()) force_exit(target->to, *warp, taken.may_hold());
    force_exit(skip->to, *warp, taken.may_fail());

    const bool may_jump = (taken.may_hold() & warp->lanes) != 0;
    const bool may_skip = (taken.may_fail() & warp->lanes) != 0;
    if (!may_skip) {
      jump(id, std::move(warp));
      return;
    }
    if (!may_jump) {
      arrive(skip->to, std::move(warp));
      return;
    }
    if (block.edges.size() > 1 || !block.returns_to.empty())
      jump(id, side_of(std::make_unique<Warp>(*warp), conditions, taken, true));
    arrive(skip->to, side_of(std::move(warp), conditions, taken, false));
  }

  // Narrows a warp to the lanes that can go one way, which then know the condition.
  WarpPointer side_of(WarpPointer warp, const std::vector<Source>& conditions, const Truth& taken,
                      bool jumps) {
    const LaneMask agreeing = jumps ? taken.holds : ~taken.holds;
    warp->lanes &= jumps ? taken.may_hold() : taken.may_fail();
    if ((warp->lanes & taken.unknown) != 0) warp->part = ++parts_;
    if ((warp->lanes & ~agreeing & ~taken.unknown) != 0) ++warp->detours;
    if (conditions.size() != 1 || conditions[0].kind != Source::Kind::kRegister) return warp;
    const bool holds = jumps != conditions[0].decoration.inverted;
    const Value* decided = warp->registers[conditions[0].number];
    if (decided->has_chosen) {
      for (const Value*& value : warp->registers) value = value->given(decided, holds);
    }
    Value& known = pool_.make(holds ? 1 : 0);
    known.origins = decided->origins & ~kFromBlock;
    warp->registers[conditions[0].number] = &known;
    return warp;
  }

  // When a loop is cut short, its lanes leave it with what they have, which is then only a sample.
  void force_exit(BlockId to, const Warp& warp, LaneMask willing) {
    if (loops_.empty() || std::ranges::binary_search(loops_.back().region->blocks, to)) return;
    const LaneMask lanes = warp.lanes & ~willing & loops_.back().must_leave;
    if (lanes == 0) return;
    auto forced = std::make_unique<Warp>(warp);
    forced->lanes = lanes;
    ++forced->detours;
    for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
      if (!plan_.blocks[to].needed[slot] ||
          warp.registers[slot] == loops_.back().at_entry.registers[slot])
        continue;
      Value& value = pool_.make() = *warp.registers[slot];
      value.sampled = kAllLanes;
      forced->registers[slot] = &value;
    }
    arrive(to, std::move(forced));
  }

  void jump(BlockId id, WarpPointer warp) {
    const Block& block = plan_.graph.blocks[id];
    if (const std::optional<BlockId> after = block.after_call()) {
      if (!plan_.blocks[id].calls_in_vain) warp = call(block, std::move(warp));
      if (warp) arrive(*after, std::move(warp));
      return;
    }
    if (!block.returns_to.empty()) {
      join(returned_, std::move(warp));
      return;
    }
    std::vector<BlockId> targets;
    for (const Edge& edge : block.edges) {
      if (edge.kind == EdgeKind::kBranch || edge.kind == EdgeKind::kTable)
        targets.push_back(edge.to);
    }
    if (targets.size() == 1) {
      arrive(targets.front(), std::move(warp));
      return;
    }
    if (targets.empty()) return;
    warp->split_until = std::max(warp->split_until, plan_.meeting_point(id));
    warp->deciders |= kFromUnfollowed;
    for (const BlockId target : targets) {
      warp->part = ++parts_;
      arrive(target, std::make_unique<Warp>(*warp));
    }
  }

  WarpPointer call(const Block& block, WarpPointer warp) {
    const std::size_t split_until = std::exchange(warp->split_until, 0);
    const bool is_indirect = std::ranges::count(block.edges, EdgeKind::kCall, &Edge::kind) > 1;
    WarpPointer back;
    for (const Edge& edge : block.edges) {
      if (edge.kind != EdgeKind::kCall) continue;
      auto callee = std::make_unique<Warp>(*warp);
      if (running_.contains(edge.to)) {
        // A recursive call runs the routine again with other arguments, which are not followed.
        callee->registers.fill(&evaluator_.unknown(kFromUnfollowed));
        plan_.was_cut_short = true;
        for (const BlockId id : plan_.routines.at(edge.to).blocks) {
          for (auto site = plan_.blocks[id].first_site; site < plan_.blocks[id].end_site; ++site)
            sight(site, *callee);
        }
      } else {
        callee = run_routine(edge.to, std::move(callee));
      }
      if (callee && is_indirect) {
        callee->split_until = SIZE_MAX;
        callee->part = ++parts_;
      }
      if (callee) join(back, std::move(callee));
    }
    if (back) back->split_until = split_until;
    return back;
  }

  void arrive(BlockId to, WarpPointer warp) {
    for (RunningLoop& loop : loops_) {
      if (!std::ranges::binary_search(loop.region->blocks, to)) loop.left |= warp->lanes;
    }
    join(waiting_[to], std::move(warp), plan_.blocks[to].needed);
  }

  // Lanes that came both ways keep the registers of the path that suits the trial's samples. If
  // data chose their path, each lane could have either value.
  void join(WarpPointer& into, WarpPointer other, const RegisterSet& needed = ~RegisterSet()) {
    if (!into) {
      into = std::move(other);
      return;
    }
    const LaneMask both = into->lanes & other->lanes;
    const bool is_split =
        into->part != other->part && (into->split_until != 0 || other->split_until != 0);
    const bool keeps_first = into->detours == other->detours ? trial_.random(pool_.size()) % 2 == 0
                                                             : into->detours < other->detours;
    const LaneMask from_first = keeps_first ? into->lanes : ~other->lanes;
    into->deciders |= other->deciders;
    code::for_each_slot(needed, [&](std::size_t slot) {
      const Value*& value = into->registers[slot];
      if (value == other->registers[slot]) return;
      Value& blended = blend(pool_, *value, *other->registers[slot], from_first,
                             is_split ? 0 : both, is_split ? both : 0);
      if ((blended.unknown & both) != 0 && is_split)
        blended.origins |= into->deciders & (kFromData | kFromUnfollowed);
      value = &blended;
    });
    into->lanes |= other->lanes;
    if (into->part != other->part) into->part = ++parts_;
    into->detours = std::min(into->detours, other->detours);
    into->split_until = std::max(into->split_until, other->split_until);
  }

  Plan& plan_;
  const Trial& trial_;
  ValuePool& pool_;
  Evaluator evaluator_;
  const std::function<void(const Sighting&)>& see_;
  std::vector<WarpPointer> waiting_;  // by block
  WarpPointer returned_;
  std::size_t parts_ = 0;
  bool is_open_ = false;  // of the block that is running
  bool was_split_by_block_ = false;
  std::vector<RunningLoop> loops_;
  std::set<BlockId> running_;  // the routines that have been entered and not left
};

}  // namespace

bool walk(Plan& plan, const Trial& trial, Words& words, ValuePool& pool,
          const std::function<void(const Sighting&)>& see) {
  pool.clear();
  return Walker(plan, trial, words, pool, see).run();
}

}  // namespace assay::sass::lanes
