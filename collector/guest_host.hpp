// Serves the collector's guests for one session, and buffers their records by thread.
#pragma once

#include <deque>
#include <functional>

#include "collector/guest/host.hpp"
#include "collector/stacks/stack_log.hpp"

namespace assay::collector {

class GuestHost final : public Host {
 public:
  // `stacks` is null if paths are not recorded. `start_flushing` is called before anything is
  // buffered, so a guest that only leaves a note as the process ends starts no thread.
  GuestHost(const Settings& settings, Journal& journal, StackLog* const& stacks,
            std::function<void()> start_flushing)
      : settings_(settings),
        journal_(journal),
        stacks_(stacks),
        start_flushing_(std::move(start_flushing)) {}

  // Notes that this runtime is recorded.
  void admit(chunk::Runtime runtime);
  void set_capturing(bool on) { is_capturing_ = on; }

  // Writes the records of all threads. After the last flush, each record is written at once.
  void flush(bool is_last = false);

  [[nodiscard]] bool is_capturing() const noexcept override { return is_capturing_; }
  [[nodiscard]] bool keeps_chatter() const noexcept override {
    return settings_.omitted_calls.empty();
  }
  void note(chunk::NoteKind kind, std::int64_t a, std::int64_t b,
            std::string_view text) noexcept override;
  void add_bytes(chunk::Type type, std::string_view record) noexcept override;
  std::uint32_t name_id(chunk::Runtime runtime, std::string_view name) noexcept override;
  std::uint32_t new_correlation() noexcept override { return ++correlations_ | chunk::kOfRuntime; }
  std::uint32_t own_thread() noexcept override { return thread_id(); }
  std::uint32_t own_path(const void* site) noexcept override;
  void set_poller(Poller poller) noexcept override;

 private:
  // Only its thread and the flushing thread take a lane's lock.
  struct alignas(64) Lane {
    std::mutex mutex;
    std::pmr::vector<std::pmr::string> records{static_cast<std::size_t>(chunk::kLastType) + 1,
                                               own_pages()};
    std::atomic<bool> is_taken = false;
  };
  struct OwnLane;

  Lane& own_lane();
  void write(Lane& lane);

  const Settings& settings_;
  Journal& journal_;
  StackLog* const& stacks_;
  std::function<void()> start_flushing_;
  std::atomic<bool> is_capturing_ = false;
  std::atomic<bool> has_ended_ = false;
  std::atomic<unsigned> admitted_ = 0;
  std::atomic<std::uint32_t> correlations_ = 0;
  std::atomic<Poller> poller_ = nullptr;

  std::mutex mutex_;
  std::deque<Lane> lanes_;
  std::map<std::string, std::uint32_t, std::less<>> names_;
};

}  // namespace assay::collector
