// Holds what sampling a whole program and sampling single launches both need of CUPTI.
#pragma once

#include <cupti_pcsampling.h>

#include <map>
#include <vector>

#include "collector/cupti/cupti.hpp"

namespace assay::collector {

constexpr std::string_view kStallPrefix = "smsp__pcsamp_warps_issue_stalled_";

// Returns the names of the stall reasons by their number, or none if CUPTI fails. Its other
// counters are totals, or count again the samples in which no warp could issue. `call` takes a
// function of CUPTI and its parameters, and returns whether it succeeded.
template <class Call>
std::map<std::uint32_t, std::string> stall_reasons(CUcontext context, const Call& call) {
  std::size_t count = 0;
  if (!call(ASSAY_CUPTI(cuptiPCSamplingGetNumStallReasons),
            CUpti_PCSamplingGetNumStallReasonsParams{CUpti_PCSamplingGetNumStallReasonsParamsSize,
                                                     nullptr, context, &count}))
    return {};
  std::vector<std::uint32_t> numbers(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names;
  for (auto& text : texts) names.push_back(text.data());
  if (!call(
          ASSAY_CUPTI(cuptiPCSamplingGetStallReasons),
          CUpti_PCSamplingGetStallReasonsParams{CUpti_PCSamplingGetStallReasonsParamsSize, nullptr,
                                                context, count, numbers.data(), names.data()}))
    return {};
  std::map<std::uint32_t, std::string> reasons;
  for (std::size_t at = 0; at < count; ++at) {
    const std::string_view name = names[at];
    if (name.starts_with(kStallPrefix) && !name.ends_with("_not_issued"))
      reasons[numbers[at]] = name;
  }
  return reasons;
}

// CUPTI keeps a pointer to `data`, which points to the rest.
struct SampleBuffer {
  std::vector<CUpti_PCSamplingStallReason> stalls;
  std::vector<CUpti_PCSamplingPCData> places;
  CUpti_PCSamplingData data = {};

  void allocate(std::size_t place_count, std::size_t reasons) {
    stalls.resize(place_count * reasons);
    for (std::size_t at = 0; at < place_count; ++at)
      places.push_back(
          {.size = sizeof(CUpti_PCSamplingPCData), .stallReason = &stalls.at(at * reasons)});
    data = {.size = sizeof data, .collectNumPcs = place_count, .pPcData = places.data()};
  }
};

}  // namespace assay::collector
