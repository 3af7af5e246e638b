// Prepares a function for evaluation: it keeps only the instructions that addresses and jumps
// depend on, and puts the blocks in an order in which paths meet before they go on.
#pragma once

#include <map>

#include "sass/lanes/step.hpp"

namespace assay::sass::lanes {

struct PlannedBlock {
  std::vector<Step> steps;
  RegisterSet needed;          // at its start
  std::size_t first_site = 0;  // its accesses, in Plan::sites
  std::size_t end_site = 0;
  std::vector<Source> conditions;  // its jump is taken if all of these hold
  bool calls_in_vain = false;      // what it calls has no access, and writes nothing that is needed
  std::size_t position = 0;        // in the order of evaluation, from 1

  // The trials note these. A block is open if a trial that was not made could decide it otherwise.
  bool was_run = false;
  bool is_open = false;
};

// A routine or a loop. Each item is a block, or a loop within it.
struct Region {
  struct Item {
    BlockId block = 0;
    std::optional<std::size_t> loop;  // in Plan::loops
  };

  std::vector<Item> items;
  std::vector<BlockId> blocks;   // sorted, with those of inner loops
  std::size_t end_position = 0;  // just after its last block
  bool has_inner_loops = false;
};

class Plan {
 public:
  explicit Plan(Flow& flow);

  // Returns the position at which all the paths from a block's jump have met again, or have ended.
  [[nodiscard]] std::size_t meeting_point(BlockId block);

  // Returns, for each block, whether it may run in a way that no trial has shown.
  [[nodiscard]] std::vector<bool> untried_blocks() const;

  // Returns, for each block, whether a trial ran it, or passed over the call that runs it.
  [[nodiscard]] std::vector<bool> seen_blocks() const;

  [[nodiscard]] bool reads(Special special) const;

  const Code& code;
  const FlowGraph& graph;
  std::vector<PlannedBlock> blocks;
  std::vector<AccessSite> sites;
  std::vector<Region> loops;
  std::map<BlockId, Region> routines;  // by entry

  // A trial notes here that it left out a round or a path that a real warp could take.
  bool was_cut_short = false;

 private:
  void keep_needed_steps(Flow& flow);
  void order_routine(BlockId entry, const code::LoopForest& forest);
  void number(Region& region);

  std::size_t next_position_ = 1;
  std::map<std::size_t, BlockId> block_at_;
  std::map<BlockId, std::size_t> loop_of_header_;
  std::map<BlockId, std::size_t> meeting_points_;
};

}  // namespace assay::sass::lanes
