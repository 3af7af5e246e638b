#include "collector/cupti/replay/launch_sampler.hpp"

#include <span>

#include "collector/cupti/driver.hpp"

namespace assay::collector {
namespace {

constexpr std::size_t kPlacesOfBuffer = 4096;
constexpr std::size_t kHardwareBytes = 32 << 20;
constexpr std::uint32_t kWorkerPauseMs = 1;

}  // namespace

template <class Signature, class Parameters>
bool LaunchSampler::call(Cupti::Function<Signature> function, Parameters parameters) {
  WithRoomBehind<Parameters> roomy = {parameters};
  return cupti_.call(function, &roomy) == CUPTI_SUCCESS;
}

LaunchSampler::LaunchSampler(const Cupti& cupti, CUcontext context, unsigned period_log)
    : cupti_(cupti), context_(context) {
  is_enabled_ = call(ASSAY_CUPTI(cuptiPCSamplingEnable),
                     CUpti_PCSamplingEnableParams{CUpti_PCSamplingEnableParamsSize, {}, context});
  is_configured_ = is_enabled_ && list_reasons() && configure(period_log);
}

LaunchSampler::~LaunchSampler() {
  if (!is_enabled_) return;
  call(ASSAY_CUPTI(cuptiPCSamplingDisable),
       CUpti_PCSamplingDisableParams{CUpti_PCSamplingDisableParamsSize, {}, context_});
}

bool LaunchSampler::list_reasons() {
  names_ = stall_reasons(
      context_, [this](auto function, auto parameters) { return call(function, parameters); });
  for (const auto& [number, name] : names_) reasons_.push_back(number);
  return !reasons_.empty();
}

bool LaunchSampler::configure(unsigned period_log) {
  buffer_.allocate(kPlacesOfBuffer, reasons_.size());
  std::vector<CUpti_PCSamplingConfigurationInfo> options;
  const auto option = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    return options.emplace_back(CUpti_PCSamplingConfigurationInfo{type}).attributeData;
  };
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {
      reasons_.size(), reasons_.data()};
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
      &buffer_.data};
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
      CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED};
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {
      period_log};
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
      kHardwareBytes};
  option(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
      .workerThreadPeriodicSleepSpanData = {kWorkerPauseMs};
  return call(
      ASSAY_CUPTI(cuptiPCSamplingSetConfigurationAttribute),
      CUpti_PCSamplingConfigurationInfoParams{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr,
                                              context_, options.size(), options.data()});
}

// CUPTI has filled the buffer by the end of a launch. Only what did not fit has to be asked for.
ByInstruction LaunchSampler::take() {
  ByInstruction samples;
  CUpti_PCSamplingData& data = buffer_.data;
  bool is_whole = synchronise();
  for (bool has_more = is_whole; has_more;) {
    is_whole = buffer_.take_unplaced() == 0 && is_whole && data.droppedSamples == 0 &&
               data.hardwareBufferFull == 0;
    for (const auto& place :
         std::span(buffer_.places).first(std::min(data.totalNumPcs, buffer_.places.size()))) {
      const char* function = place.functionName == nullptr ? "" : place.functionName;
      for (const auto& [reason, count] : std::span(place.stallReason, place.stallReasonCount))
        samples.add({place.cubinCrc, function, names_[reason]}, place.pcOffset, count);
    }
    for (auto& place : buffer_.places) place.stallReasonCount = reasons_.size();
    data.totalNumPcs = data.droppedSamples = data.hardwareBufferFull = 0;
    if (data.remainingNumPcs == 0) break;
    has_more = call(ASSAY_CUPTI(cuptiPCSamplingGetData),
                    CUpti_PCSamplingGetDataParams{CUpti_PCSamplingGetDataParamsSize, nullptr,
                                                  context_, &data}) &&
               data.totalNumPcs > 0;
    is_whole = is_whole && has_more;
  }
  if (!is_whole || samples.values.empty()) return {};
  for (const auto& [reason, name] : names_) samples.metrics.push_back(name);
  return samples;
}

}  // namespace assay::collector
