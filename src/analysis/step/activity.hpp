// Holds, for one process, the GPU work and the calls that decide where a step's time goes.
#pragma once

#include "analysis/trace/gpu_time.hpp"

namespace assay::analysis {

// What a call means for a GPU that waits.
enum class CallKind : std::uint8_t {
  kOther,
  kLaunch,
  kGraphLaunch,
  kCommunication,  // a call of MPI
  kWait,
  kPageableCopy,  // a small copy is only a wait
  kAllocation,
};

struct Activity {
  static constexpr std::uint32_t kNoCall = UINT32_MAX;

  struct Call {
    Interval time;
    run::Tid tid = 0;
    run::PathId path = 0;
    std::uint32_t name = 0;
    std::uint32_t work_count = 0;
    CallKind kind = CallKind::kOther;

    [[nodiscard]] bool blocks() const { return kind >= CallKind::kWait; }
  };

  struct Work {
    Interval time;
    std::int64_t bytes_or_shape = 0;  // the shape's id, for a launch
    std::uint32_t call = kNoCall;
    std::uint32_t kernel = 0;
    std::uint32_t stream = 0;
    run::WorkKind kind = run::WorkKind::kLaunch;
    bool crosses_bus = false;  // it copies between the host and the GPU

    [[nodiscard]] bool is_launch() const { return kind == run::WorkKind::kLaunch; }
  };

  run::Pid pid = 0;
  std::vector<Work> work;  // by start

  // By start. These are only the calls of threads that start GPU work, without their chatter: a
  // watchdog that polls would cut every stretch of host work into short ones.
  std::vector<Call> calls;

  [[nodiscard]] run::Moment moment_of(const Call& call) const {
    return {pid, call.tid, call.time.start};
  }

  // Both return what starts within `time`.
  [[nodiscard]] std::span<const Work> work_in(Interval time) const;
  [[nodiscard]] std::span<const Call> calls_in(Interval time) const;
};

// Returns the activity of each process that has GPU work.
std::map<run::Pid, Activity> activities_of(const run::Run& run);

}  // namespace assay::analysis
