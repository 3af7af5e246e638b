// Defines what the collector offers to its guests, which are the libraries that record MPI, OpenMP
// and OpenCL. Each is loaded only when it is asked for, since a program can see the names that it
// exports. A guest has its own copy of the C++ library, so no exception and no owner crosses here.
#pragma once

#include <string_view>

#include "collector/chunk_format.hpp"

namespace assay::collector {

class Host {
 public:
  // The collector's own thread calls this every 100 ms, and once more as the process ends.
  using Poller = void (*)(bool is_last);

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  [[nodiscard]] virtual bool is_capturing() const noexcept = 0;
  [[nodiscard]] virtual bool keeps_chatter() const noexcept = 0;

  virtual void note(chunk::NoteKind kind, std::int64_t a, std::int64_t b,
                    std::string_view text) noexcept = 0;

  // Adds a record to the calling thread's own buffer.
  virtual void add_bytes(chunk::Type type, std::string_view record) noexcept = 0;

  virtual std::uint32_t name_id(chunk::Runtime runtime, std::string_view name) noexcept = 0;
  virtual std::uint32_t new_correlation() noexcept = 0;
  virtual std::uint32_t own_thread() noexcept = 0;

  // Returns the calling thread's path, or 0. `site` is any address that tells the callers apart.
  virtual std::uint32_t own_path(const void* site) noexcept = 0;

  // The last poll comes before the destructors of all that exists by now.
  virtual void set_poller(Poller poller) noexcept = 0;

  template <class Record>
  void add(chunk::Type type, const Record& record) noexcept {
    static_assert(std::has_unique_object_representations_v<Record>, "padding would leak memory");
    add_bytes(type, {reinterpret_cast<const char*>(&record), sizeof record});
  }

  void note_gap(chunk::RuntimeGap gap, std::string_view subject) noexcept {
    note(chunk::NoteKind::kRuntimeGap, static_cast<int>(gap), 0, subject);
  }
};

// The collector exports a function of this name and type. It returns null if nothing is recording.
constexpr const char* kFindHostName = "assay_collector_host";
using FindHost = Host* (*)(chunk::Runtime);

}  // namespace assay::collector
