// Finds where a kernel needs most registers, and how far it is from another step of occupancy.
#pragma once

#include "analysis/advise/source_line.hpp"
#include "binary/occupancy.hpp"
#include "code/flow.hpp"

namespace assay::analysis {

struct PressurePeak {
  std::uint32_t offset = 0;
  std::size_t live = 0;
  SourceLine line;
};

// What a kernel must give up to fit one more block on an SM. Both may be needed.
struct OccupancyStep {
  binary::Occupancy reached;
  std::uint32_t registers = 0;
  std::uint64_t shared_bytes = 0;
};

struct RegisterBudget {
  std::vector<PressurePeak> peaks;  // the highest first, each on another line
  std::optional<binary::Occupancy> occupancy;
  std::optional<OccupancyStep> step_up;  // none if something else limits the kernel

  // How much more the kernel can use before it loses a block.
  std::uint32_t spare_registers = 0;
  std::uint64_t spare_shared_bytes = 0;
};

RegisterBudget register_budget(const binary::Function& function, code::Flow& flow,
                               const binary::SourceMap& source, binary::LaunchShape launch);

}  // namespace assay::analysis
