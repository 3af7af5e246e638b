// Records a stretch of the calling program, with the collector that `assay trace` injects.
#pragma once

#include <memory>

#include "base/file.hpp"
#include "record/recording.hpp"
#include "run/run.hpp"

namespace assay::record {

// NVTX chooses its tool once, at its first call, so this has to come before that.
void route_nvtx_to_collector();

class InProcessRecording {
 public:
  InProcessRecording(bool keeps_chatter, bool watches_migrations);
  InProcessRecording(const InProcessRecording&) = delete;
  InProcessRecording& operator=(const InProcessRecording&) = delete;
  ~InProcessRecording();

  // Waits for the GPU work that was recorded.
  std::shared_ptr<const run::Run> stop();

 private:
  base::TemporaryFolder folder_;
  Recording recording_;
  void (*stop_collector_)() = nullptr;  // null once stopped
};

}  // namespace assay::record
