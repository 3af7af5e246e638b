// Says which pipe of an SM runs an instruction, and for how long.
#pragma once

#include "code/code.hpp"

namespace assay::analysis {

struct PipeUse {
  std::string_view pipe;
  double cycles = 0;  // for which one warp occupies one scheduler's share of the pipe
  std::uint32_t local_bytes = 0;
};

PipeUse pipe_use_of(const code::Code& code, code::Index index);

}  // namespace assay::analysis
