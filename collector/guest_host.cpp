#include "collector/guest_host.hpp"

#include <pthread.h>

#include "collector/session.hpp"
#include "collector/stacks/shield.hpp"

namespace assay::collector {

struct GuestHost::OwnLane {
  const GuestHost* host;
  Lane* lane;
};

void GuestHost::admit(chunk::Runtime runtime) {
  const unsigned bit = 1U << static_cast<unsigned>(runtime);
  if ((admitted_ & bit) == 0 && (admitted_.fetch_or(bit) & bit) == 0)
    journal_.note({chunk::NoteKind::kRuntime, static_cast<int>(runtime)});
}

// A thread that ends leaves its lane to the next one.
GuestHost::Lane& GuestHost::own_lane() {
  static thread_local OwnLane own = {};
  if (own.host == this) return *own.lane;
  static const pthread_key_t kEnding = [] {
    pthread_key_t key = 0;
    const auto give_back = [](void* /*value*/) { std::exchange(own, {}).lane->is_taken = false; };
    if (::pthread_key_create(&key, give_back) != 0) throw std::bad_alloc();
    return key;
  }();
  start_flushing_();
  const std::scoped_lock lock(mutex_);
  const auto spare = std::ranges::find_if(lanes_, [](const Lane& lane) { return !lane.is_taken; });
  own = {this, spare == lanes_.end() ? &lanes_.emplace_back() : &*spare};
  own.lane->is_taken = true;
  ::pthread_setspecific(kEnding, own.lane);
  return *own.lane;
}

void GuestHost::add_bytes(chunk::Type type, std::string_view record) noexcept {
  constexpr std::size_t kMostWaitingBytes = 4 << 20;
  shielded([&] {
    Lane& lane = own_lane();
    std::unique_lock lock(lane.mutex);
    const std::size_t waiting = lane.records[static_cast<std::size_t>(type)].append(record).size();
    lock.unlock();
    if (waiting > kMostWaitingBytes || has_ended_) write(lane);
  });
}

// The paths that the records name must reach the disk before them.
void GuestHost::write(Lane& lane) {
  std::string chunks;
  {
    const std::scoped_lock lock(lane.mutex);
    for (std::size_t type = 0; type < lane.records.size(); ++type) {
      add_chunk(chunks, static_cast<chunk::Type>(type), lane.records[type]);
      lane.records[type].clear();
    }
  }
  if (chunks.empty()) return;
  if (stacks_ != nullptr) stacks_->flush();
  journal_.flush(chunks);
}

void GuestHost::flush(bool is_last) {
  if (const Poller poller = poller_) poller(is_last);
  has_ended_ = is_last;
  std::vector<Lane*> lanes;
  {
    const std::scoped_lock lock(mutex_);
    for (Lane& lane : lanes_) lanes.push_back(&lane);
  }
  for (Lane* lane : lanes) write(*lane);
}

void GuestHost::note(chunk::NoteKind kind, std::int64_t a, std::int64_t b,
                     std::string_view text) noexcept {
  shielded([&] { journal_.note({kind, a, b, text}); });
}

std::uint32_t GuestHost::name_id(chunk::Runtime runtime, std::string_view name) noexcept {
  std::uint32_t id = chunk::kNoId;
  shielded([&] {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = names_.try_emplace(std::string(name), names_.size());
    if (is_new)
      journal_.note(
          {chunk::NoteKind::kRuntimeName, entry->second, static_cast<int>(runtime), name});
    id = entry->second | chunk::kOfRuntime;
  });
  return id;
}

std::uint32_t GuestHost::own_path(const void* site) noexcept {
  std::uint32_t path = 0;
  if (stacks_ != nullptr) shielded([&] { path = stacks_->own_path_from(site); });
  return path;
}

void GuestHost::set_poller(Poller poller) noexcept {
  poller_ = poller;
  shielded(start_flushing_);
  Session::finish_before_newer_statics();
}

}  // namespace assay::collector
