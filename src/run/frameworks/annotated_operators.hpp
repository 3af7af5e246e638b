// Reads the ranges that torch.autograd.profiler.emit_nvtx makes, such as
// "aten::mm, seq = 5, op_id = 9, sizes = [[8, 16], [16, 4]]".
#pragma once

#include <map>

#include "run/ranges.hpp"

namespace assay::run {

class Writer;

class AnnotatedOperators {
 public:
  // Returns the ranges under their plain names, so that they sum, and keeps those that are
  // operators. The ranges must be in order of their start.
  RangeList take_from(RangeList ranges);

  // Forgets the operators of a process that has better ones, whether it was taken yet or not.
  void leave_out(Pid pid) { processes_[pid].is_left_out = true; }

  void write(Writer& writer);

 private:
  struct Entry {
    Range range;  // its label is a place in `labels_`, with the inputs for a domain
    std::uint64_t link = 0;
    bool is_backward = false;
  };
  struct OfProcess {
    std::vector<Entry> entries;
    bool is_left_out = false;
  };

  RangeList labels_;
  std::map<Pid, OfProcess> processes_;
};

}  // namespace assay::run
