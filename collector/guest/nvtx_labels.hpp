// Sends another library's labels through NVTX, which makes them reach Assay's collector, nsys and
// ncu alike.
#pragma once

#include <nvtx3/nvToolsExt.h>

namespace assay::collector {

// The event points to `label`.
inline nvtxEventAttributes_t event_named(const char* label) {
  nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = label;
  return event;
}

}  // namespace assay::collector
