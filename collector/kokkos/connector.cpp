// A tool for Kokkos that turns its labels into NVTX ranges.
#include <array>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "collector/guest/nvtx_labels.hpp"

namespace {

using assay::collector::event_named;

// These two structs are the parts of Kokkos's C interface that are used here.
struct SpaceHandle {
  char name[64];  // NOLINT(modernize-avoid-c-arrays): passed by value from C
};
struct ToolSettings {
  bool requires_global_fencing;
};

nvtxDomainHandle_t domain() {
  static const auto kDomain = nvtxDomainCreateA("Kokkos");  // NOLINT(readability-qualified-auto)
  return kDomain;
}

void push(const char* label) {
  const nvtxEventAttributes_t event = event_named(label);
  nvtxDomainRangePushEx(domain(), &event);
}

void pop() { nvtxDomainRangePop(domain()); }

// A section may start and stop on different threads, and overlap others.
struct Sections {
  struct Section {
    std::string label;
    nvtxRangeId_t range = 0;
  };

  std::mutex mutex;
  std::vector<Section> all;
};

// The sections are never destroyed, since Kokkos may be finalised by a static destructor.
Sections& sections() {
  static auto* known = new Sections;
  return *known;
}

template <class Use>
void with_section(std::uint32_t id, const Use& use) {
  const std::scoped_lock lock(sections().mutex);
  if (id < sections().all.size()) use(sections().all[id]);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Without this, Kokkos fences around every kernel, adding waits that the program lacks.
void kokkosp_request_tool_settings(std::uint32_t /*count*/, ToolSettings* settings) {
  settings->requires_global_fencing = false;
}

void kokkosp_begin_parallel_for(const char* label, std::uint32_t /*device*/,
                                std::uint64_t* /*id*/) {
  push(label);
}
void kokkosp_begin_parallel_reduce(const char* label, std::uint32_t /*device*/,
                                   std::uint64_t* /*id*/) {
  push(label);
}
void kokkosp_begin_parallel_scan(const char* label, std::uint32_t /*device*/,
                                 std::uint64_t* /*id*/) {
  push(label);
}
void kokkosp_begin_fence(const char* label, std::uint32_t /*device*/, std::uint64_t* /*id*/) {
  push(label);
}
void kokkosp_push_profile_region(const char* label) { push(label); }

void kokkosp_begin_deep_copy(SpaceHandle /*to_space*/, const char* to, const void* /*to_data*/,
                             SpaceHandle /*from_space*/, const char* from,
                             const void* /*from_data*/, std::uint64_t /*bytes*/) {
  std::array<char, 512> label = {};
  std::snprintf(label.data(), label.size(), "Kokkos::deep_copy %s to %s", from, to);
  push(label.data());
}

void kokkosp_end_parallel_for(std::uint64_t /*id*/) { pop(); }
void kokkosp_end_parallel_reduce(std::uint64_t /*id*/) { pop(); }
void kokkosp_end_parallel_scan(std::uint64_t /*id*/) { pop(); }
void kokkosp_end_fence(std::uint64_t /*id*/) { pop(); }
void kokkosp_end_deep_copy() { pop(); }
void kokkosp_pop_profile_region() { pop(); }

void kokkosp_profile_event(const char* label) {
  const nvtxEventAttributes_t event = event_named(label);
  nvtxDomainMarkEx(domain(), &event);
}

void kokkosp_create_profile_section(const char* label, std::uint32_t* id) {
  const std::scoped_lock lock(sections().mutex);
  *id = static_cast<std::uint32_t>(sections().all.size());
  sections().all.push_back({label});
}

void kokkosp_start_profile_section(std::uint32_t id) {
  with_section(id, [](Sections::Section& section) {
    const nvtxEventAttributes_t event = event_named(section.label.c_str());
    section.range = nvtxDomainRangeStartEx(domain(), &event);
  });
}

void kokkosp_stop_profile_section(std::uint32_t id) {
  with_section(id, [](Sections::Section& section) {
    if (section.range != 0) nvtxDomainRangeEnd(domain(), std::exchange(section.range, 0));
  });
}
}
#pragma GCC visibility pop
