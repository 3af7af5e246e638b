#include "collector/frameworks.hpp"

#include <utility>

#include "collector/libraries.hpp"

namespace assay::collector {
namespace {

std::atomic<Frameworks*> sighting = nullptr;

void note_unknown_torch(Journal& journal, std::string_view missing) {
  journal.note({chunk::NoteKind::kGap, static_cast<int>(chunk::Gap::kUnknownTorch), 0, missing});
}

}  // namespace

bool Frameworks::attach() {
  if (!settings_.watches_frameworks) return false;
  {
    const std::scoped_lock lock(mutex_);
    if (!sites_) sites_.emplace(journal_);
    watch_own_thread();
  }
  attach_to_torch();
  const std::scoped_lock lock(mutex_);
  return has_found_torch_;
}

void Frameworks::look_for_late_imports() {
  std::unique_lock lock(mutex_);
  if (!sites_ || !sites_->can_read() || has_found_torch_) return;
  lock.unlock();
  attach_to_torch();
}

// The libraries are opened without our lock, which a thread that holds the loader's may want.
void Frameworks::attach_to_torch() {
  void* library = loaded_library("libtorch_cpu.so");
  if (library == nullptr) return;
  void* allocator = loaded_library("libc10_cuda.so");
  const std::optional<torch::Abi> abi = torch::Abi::find(library);
  const bool hears_allocator = allocator != nullptr && torch::TensorLog::attach(allocator);
  const std::scoped_lock lock(mutex_);
  if (!sites_ || std::exchange(has_found_torch_, true)) return;
  if (hears_allocator) tensors_.emplace(journal_, *sites_);
  if (settings_.records_operators && abi) {
    operators_.emplace(*abi, journal_, *sites_).attach(settings_.records_shapes);
  } else if (settings_.records_operators) {
    note_unknown_torch(journal_, "operators");
  }
  choose_listeners();
}

void Frameworks::choose_listeners() {
  const bool is_on = is_capturing_ && !is_detached_;
  torch::TensorLog::set_listener(is_on && tensors_ ? &*tensors_ : nullptr);
  torch::OperatorLog::set_listener(is_on && operators_ ? &*operators_ : nullptr);
  sighting = is_on && sites_ && sites_->can_read() ? this : nullptr;
}

void Frameworks::set_capturing(bool on) {
  const std::scoped_lock lock(mutex_);
  is_capturing_ = on;
  choose_listeners();
}

// When the process exits, PyTorch's list of callbacks may be gone already.
void Frameworks::detach(bool is_exiting) {
  const std::scoped_lock lock(mutex_);
  is_detached_ = true;
  choose_listeners();
  if (operators_ && !is_exiting) operators_->detach();
}

void Frameworks::abandon() {
  torch::TensorLog::set_listener(nullptr);
  torch::OperatorLog::set_listener(nullptr);
  sighting = nullptr;
}

// Each watched thread costs the flushing thread some time at every sighting.
void Frameworks::watch_own_thread() {
  constexpr std::size_t kMostWatched = 4;
  const Address state = sites_ ? sites_->own_thread() : 0;
  if (state != 0 && (watched_.size() < kMostWatched || watched_.contains(thread_id())))
    watched_[thread_id()] = state;
}

bool Frameworks::takes_sightings() {
  const std::scoped_lock lock(mutex_);
  return sites_ && sites_->can_read() && settings_.cpu_period_ns == 0;
}

void Frameworks::take_sightings() {
  std::unique_lock lock(mutex_);
  if (sighting != this || !sites_) return;
  python::Sites& sites = *sites_;
  const std::map<std::uint32_t, Address> watched = watched_;
  lock.unlock();
  for (const auto& [thread, state] : watched) {
    const std::int64_t time = chunk::now();
    if (const std::uint32_t site = sites.site_of(state))
      journal_.add(chunk::Type::kSightings, chunk::Sighting{time, thread, site});
  }
}

void Frameworks::sight_own_thread() {
  Frameworks* self = sighting;
  if (self == nullptr || !self->sites_) return;
  const std::uint32_t site = self->sites_->own_site();
  if (site == 0) return;
  self->journal_.add(chunk::Type::kSightings, chunk::Sighting{chunk::now(), thread_id(), site});
  const std::scoped_lock lock(self->mutex_);
  self->watch_own_thread();
}

}  // namespace assay::collector
