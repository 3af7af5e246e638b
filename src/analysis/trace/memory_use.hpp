// Follows how much GPU memory each process holds, and finds the peak and who holds it then.
#pragma once

#include "analysis/trace/sites.hpp"
#include "analysis/trace/trace_quantities.hpp"

namespace assay::analysis {

// Tensors lie within PyTorch's own allocations, so the two pools overlap.
enum class Pool : std::uint8_t { kCuda, kTensors };

std::string_view name_of(Pool pool);

// The changes in one pool, for one process on one GPU.
struct MemoryCurve {
  struct Change {
    run::Time time = 0;
    std::int64_t level = 0;  // the bytes held afterwards
    std::int64_t bytes = 0;  // negative for a release
    std::uint64_t address = 0;
    run::Tid tid = 0;
    run::PathId path = 0;
    run::Time call_end = 0;  // of CUDA's call, which began at `time`
  };

  Pool pool = Pool::kCuda;
  run::Pid pid = 0;
  std::uint32_t device = 0;
  std::vector<Change> changes;  // in order; there is at least one
};

std::vector<MemoryCurve> memory_curves(const run::Run& run, Pool pool);

// Says why the run may lack some of CUDA's allocations, if it may.
std::optional<std::string> doubt_about_allocations(const run::Run& run);

struct Peak {
  const MemoryCurve* curve = nullptr;
  std::int64_t bytes = 0;
  run::Time time = 0;
  std::size_t changes_before = 0;  // with the one that reached it
  bool has_changes = false;        // during the instance
};

// Returns the highest level of any curve during an instance of the scope, whichever thread
// allocated. Returns nothing if no curve is of the instance's process.
std::optional<Peak> peak_of(const std::vector<MemoryCurve>& curves, const run::Scope& scope,
                            std::size_t instance);

// Measures each instance's peak for a check. Raises if the run may not show it.
void tally_peaks(Pool pool, const TraceSubject& subject, const Tally& tally);

struct Holder {
  std::vector<Site> lines;  // the outermost first
  std::string range;
  std::string maker;  // the operator, or what stands for memory whose origin is not known
  bool is_backward = false;
  std::int64_t bytes = 0;
  std::int64_t count = 0;
};

// Returns the largest first. Their bytes add up to the peak's.
std::vector<Holder> holders_at(const Peak& peak, const run::Scope& scope, const Sites& sites);

}  // namespace assay::analysis
