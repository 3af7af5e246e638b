#include "collector/cupti/wait_log.hpp"

namespace assay::collector {

void WaitLog::consider(CUpti_CallbackId id, std::string_view name) {
  const std::string_view call = name.substr(0, name.find('_'));
  Signature signature = {.is_per_thread = name.ends_with("_ptsz"),
                         .blocks = call.ends_with("Synchronize"),
                         .destroys = call == "cuEventDestroy"};
  if (call == "cuStreamSynchronize" || call == "cuStreamQuery") {
    signature.stream = 0;
  } else if (call == "cuStreamWaitEvent") {
    signature.stream = 0;
    signature.event = 1;
  } else if (call == "cuEventRecord" || call == "cuEventRecordWithFlags") {
    signature.event = 0;
    signature.stream = 1;
  } else if (call == "cuEventSynchronize" || call == "cuEventQuery" || signature.destroys) {
    signature.event = 0;
  } else if (!signature.blocks) {
    return;
  }
  signatures_[id] = signature;
}

std::vector<CUpti_CallbackId> WaitLog::calls() const {
  std::vector<CUpti_CallbackId> ids;
  ids.reserve(signatures_.size());
  for (const auto& [id, signature] : signatures_) ids.push_back(id);
  return ids;
}

bool WaitLog::blocks(CUpti_CallbackId id) const {
  const auto found = signatures_.find(id);
  return found != signatures_.end() && found->second.blocks;
}

// Only a call that succeeded is sure to have handles that are valid.
void WaitLog::hear_return(CUpti_CallbackId id, const CUpti_CallbackData& call, bool is_capturing) {
  const auto found = signatures_.find(id);
  if (found == signatures_.end() ||
      *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS)
    return;
  const Signature& signature = found->second;
  const auto* handles = static_cast<void* const*>(call.functionParams);
  chunk::Wait wait = {0, call.correlationId, chunk::kNoId, chunk::kNoId};
  if (signature.event) wait.event = event_id(handles[*signature.event], signature.destroys);
  if (!is_capturing || signature.destroys) return;
  if (signature.stream) {
    wait.stream = stream_id(static_cast<CUstream>(handles[*signature.stream]), call.context,
                            signature.is_per_thread);
  }
  journal_.add(chunk::Type::kWaits, wait);
}

std::uint32_t WaitLog::stream_id(CUstream stream, CUcontext context, bool is_per_thread) const {
  if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    is_per_thread = stream == CU_STREAM_PER_THREAD;
    stream = nullptr;
  }
  std::uint32_t id = 0;
  return cupti_.call(ASSAY_CUPTI(cuptiGetStreamIdEx), stream == nullptr ? context : nullptr, stream,
                     static_cast<std::uint8_t>(is_per_thread), &id) == CUPTI_SUCCESS
             ? id
             : chunk::kNoId;
}

// The driver gives a destroyed event's handle to a later one.
std::uint32_t WaitLog::event_id(void* event, bool is_destroyed) {
  const std::scoped_lock lock(events_mutex_);
  if (is_destroyed) {
    events_.erase(event);
    return chunk::kNoId;
  }
  const auto [entry, is_new] = events_.try_emplace(event, event_count_ + 1);
  if (is_new) ++event_count_;
  return entry->second;
}

}  // namespace assay::collector
