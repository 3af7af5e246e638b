#include "collector/counters.hpp"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <span>

#define ASSAY_PARAMS(type, name) type name = {type##_STRUCT_SIZE}

namespace assay::collector {

void add_metric(std::string& values, std::string_view name, double value) {
  values.append(name).append(1, '\0').append(bytes_of(value));
}

bool Counters::open(CUcontext context, int device, const Settings& settings) {
  cupti_.load_companions();
  ASSAY_PARAMS(CUpti_Profiler_Initialize_Params, initialize);
  ASSAY_PARAMS(CUpti_Device_GetChipName_Params, chip);
  chip.deviceIndex = device;
  if (!cupti_.require(ASSAY_CUPTI(cuptiProfilerInitialize), &initialize) ||
      !cupti_.require(ASSAY_CUPTI(cuptiDeviceGetChipName), &chip))
    return false;
  ASSAY_PARAMS(CUpti_Profiler_Host_Initialize_Params, host);
  host.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  host.pChipName = chip.pChipName;
  if (!cupti_.require(ASSAY_CUPTI(cuptiProfilerHostInitialize), &host)) return false;
  host_ = host.pHostObject;
  if (!choose_metrics(settings)) return false;

  ASSAY_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size);
  size.pHostObject = host_;
  if (!cupti_.require(ASSAY_CUPTI(cuptiProfilerHostGetConfigImageSize), &size)) return false;
  configuration_.resize(size.configImageSize);
  ASSAY_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, get);
  get.pHostObject = host_;
  get.configImageSize = configuration_.size();
  get.pConfigImage = configuration_.data();
  ASSAY_PARAMS(CUpti_RangeProfiler_Enable_Params, enable);
  enable.ctx = context;
  if (!cupti_.require(ASSAY_CUPTI(cuptiProfilerHostGetConfigImage), &get) ||
      !cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerEnable), &enable))
    return false;
  profiler_ = enable.pRangeProfilerObject;

  ASSAY_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, need);
  need.pRangeProfilerObject = profiler_;
  need.pMetricNames = names_.data();
  need.numMetrics = names_.size();
  need.maxNumOfRanges = need.maxNumRangeTreeNodes = 1;
  if (!cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerGetCounterDataSize), &need)) return false;
  image_.resize(need.counterDataSize);
  return true;
}

// One by one, because CUPTI does not say which name of several it refuses.
bool Counters::choose_metrics(const Settings& settings) {
  const auto add = [&](const std::string& metric) {
    const char* name = metric.c_str();
    ASSAY_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, params);
    params.pHostObject = host_;
    params.ppMetricNames = &name;
    params.numMetrics = 1;
    if (cupti_.call(ASSAY_CUPTI(cuptiProfilerHostConfigAddMetrics), &params) != CUPTI_SUCCESS)
      return false;
    names_.push_back(name);
    return true;
  };
  for (const std::string& metric : settings.metrics) {
    if (add(metric)) continue;
    note_unknown(metric);
    return false;
  }
  for (const std::string& metric : settings.optional_metrics) add(metric);
  return true;
}

void Counters::note_unknown(const std::string& metric) {
  std::string known;
  for (const auto type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    ASSAY_PARAMS(CUpti_Profiler_Host_GetBaseMetrics_Params, list);
    list.pHostObject = host_;
    list.metricType = type;
    if (cupti_.call(ASSAY_CUPTI(cuptiProfilerHostGetBaseMetrics), &list) != CUPTI_SUCCESS) continue;
    for (const char* name : std::span(list.ppMetricNames, list.numMetrics))
      known.append(name).append(" ");
  }
  journal_.note(
      {chunk::NoteKind::kFault, static_cast<int>(chunk::Fault::kUnknownMetric), 0, metric, known});
}

bool Counters::start() {
  ASSAY_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, clear);
  clear.pRangeProfilerObject = profiler_;
  clear.counterDataSize = image_.size();
  clear.pCounterData = image_.data();
  ASSAY_PARAMS(CUpti_RangeProfiler_SetConfig_Params, set);
  set.pRangeProfilerObject = profiler_;
  set.configSize = configuration_.size();
  set.pConfig = configuration_.data();
  set.counterDataImageSize = image_.size();
  set.pCounterDataImage = image_.data();
  set.range = CUPTI_AutoRange;
  set.replayMode = CUPTI_KernelReplay;
  set.maxRangesPerPass = set.numNestingLevels = set.minNestingLevel = set.targetNestingLevel = 1;
  ASSAY_PARAMS(CUpti_RangeProfiler_Start_Params, begin);
  begin.pRangeProfilerObject = profiler_;
  return cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerCounterDataImageInitialize), &clear) &&
         cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerSetConfig), &set) &&
         cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerStart), &begin);
}

bool Counters::stop() {
  ASSAY_PARAMS(CUpti_RangeProfiler_Stop_Params, end);
  end.pRangeProfilerObject = profiler_;
  return cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerStop), &end);
}

bool Counters::read(std::string& values) {
  ASSAY_PARAMS(CUpti_RangeProfiler_DecodeData_Params, decode);
  decode.pRangeProfilerObject = profiler_;
  std::vector<double> numbers(names_.size());
  ASSAY_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate);
  evaluate.pHostObject = host_;
  evaluate.pCounterDataImage = image_.data();
  evaluate.counterDataImageSize = image_.size();
  evaluate.ppMetricNames = names_.data();
  evaluate.numMetrics = names_.size();
  evaluate.pMetricValues = numbers.data();
  if (!cupti_.require(ASSAY_CUPTI(cuptiRangeProfilerDecodeData), &decode) ||
      !cupti_.require(ASSAY_CUPTI(cuptiProfilerHostEvaluateToGpuValues), &evaluate))
    return false;
  for (std::size_t at = 0; at < names_.size(); ++at) add_metric(values, names_[at], numbers[at]);
  return true;
}

void Counters::close() {
  if (profiler_ == nullptr) return;
  ASSAY_PARAMS(CUpti_RangeProfiler_Disable_Params, disable);
  disable.pRangeProfilerObject = profiler_;
  cupti_.call(ASSAY_CUPTI(cuptiRangeProfilerDisable), &disable);
  profiler_ = nullptr;
}

}  // namespace assay::collector
