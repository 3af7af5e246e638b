// Records which stream or event each waiting call names. CUPTI has records for this, but with them
// it intercepts every call of the program, which doubles the cost of tracing PyTorch.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "collector/cupti/cupti.hpp"

namespace assay::collector {

class WaitLog {
 public:
  WaitLog(const Cupti& cupti, Journal& journal) : cupti_(cupti), journal_(journal) {}

  // Give this each call of the driver that is recorded, before any is heard.
  void consider(CUpti_CallbackId id, std::string_view name);

  // Returns the driver's calls whose callbacks this log needs.
  [[nodiscard]] std::vector<CUpti_CallbackId> calls() const;

  // Whether a call of the driver makes the host wait.
  [[nodiscard]] bool blocks(CUpti_CallbackId id) const;

  void hear_return(CUpti_CallbackId id, const CUpti_CallbackData& call, bool is_capturing);

 private:
  // The places of a call's stream and event among its arguments.
  struct Signature {
    std::optional<std::size_t> stream;
    std::optional<std::size_t> event;
    bool is_per_thread = false;
    bool blocks = false;
    bool destroys = false;
  };

  std::uint32_t stream_id(CUstream stream, CUcontext context, bool is_per_thread) const;
  std::uint32_t event_id(void* event, bool is_destroyed);

  const Cupti& cupti_;
  Journal& journal_;
  std::map<CUpti_CallbackId, Signature> signatures_;
  std::mutex events_mutex_;
  std::unordered_map<void*, std::uint32_t> events_;
  std::uint32_t event_count_ = 0;
};

}  // namespace assay::collector
