#include "collector/launch_filter.hpp"

#include <gmock/gmock.h>
#include <pthread.h>

#include <thread>

namespace assay::collector {
namespace {

// Whether another thread's launch is profiled while this one is in the range "step".
bool accepts_other_thread(bool counts_helpers, const char* name, const char* domain) {
  Settings settings;
  settings.included_ranges = {"step"};
  settings.counts_helpers = counts_helpers;
  LaunchFilter filter(settings);
  filter.hear({chunk::NoteKind::kPush, 0, 0, "step", ""});
  bool is_accepted = false;
  std::jthread([&] {
    ::pthread_setname_np(::pthread_self(), name);
    if (domain != nullptr) filter.hear({chunk::NoteKind::kPush, 0, 0, "reduce", domain});
    is_accepted = filter.accepts("kernel");
  }).join();
  return is_accepted;
}

TEST(LaunchFilter, AHelperIsWithinTheRangeThatItHelps) {
  EXPECT_TRUE(accepts_other_thread(true, "worker", nullptr));
  EXPECT_TRUE(accepts_other_thread(true, "worker", "NCCL"));
  EXPECT_TRUE(accepts_other_thread(true, "pt_autograd_0", ""));
  EXPECT_FALSE(accepts_other_thread(true, "worker", ""));
  EXPECT_FALSE(accepts_other_thread(false, "worker", nullptr));
}

}  // namespace
}  // namespace assay::collector
