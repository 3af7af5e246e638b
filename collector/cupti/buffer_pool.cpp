#include "collector/cupti/buffer_pool.hpp"

#include <algorithm>
#include <new>

#include "collector/chunk_format.hpp"

namespace assay::collector {
namespace {

// CUPTI keeps a buffer while any work in it runs. A slow program gets small ones, so that a crash
// loses little; a fast one gets large ones, so that it seldom stops for another.
constexpr std::size_t kSmall = 32 << 10;
constexpr std::size_t kLarge = 1 << 20;
constexpr std::int64_t kFastNanosecondsPerByte = 500;
constexpr std::size_t kMostSpares = 16;

}  // namespace

std::span<std::uint8_t> BufferPool::lend() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t now = chunk::now();
  const bool is_fast =
      now - last_loan_time_ < static_cast<std::int64_t>(last_loan_bytes_) * kFastNanosecondsPerByte;
  // Half of the limit is kept for small buffers, because every thread needs one.
  const std::size_t size = is_fast && lent_bytes_ + kLarge <= limit_bytes_ / 2 ? kLarge : kSmall;
  const bool is_surplus = lent_bytes_ + size > limit_bytes_;
  if (is_surplus && may_refuse_) return {};
  std::uint8_t* buffer = nullptr;
  if (size == kLarge && !spares_.empty()) {
    buffer = spares_.back();
    spares_.pop_back();
  } else {
    buffer = static_cast<std::uint8_t*>(::operator new(size, std::nothrow));
  }
  if (buffer == nullptr) return {};
  if (is_surplus) {
    surplus_.emplace(buffer, now);
  } else {
    lent_bytes_ += size;
  }
  last_loan_time_ = now;
  last_loan_bytes_ = size;
  return {buffer, size};
}

std::optional<std::int64_t> BufferPool::surplus_since(const std::uint8_t* buffer) {
  const std::scoped_lock lock(mutex_);
  const auto loan = surplus_.find(buffer);
  return loan == surplus_.end() ? std::nullopt : std::optional(loan->second);
}

void BufferPool::take_back(std::span<std::uint8_t> buffer) {
  if (buffer.empty()) return;
  const std::scoped_lock lock(mutex_);
  // A buffer of an earlier recording in this process was not lent by this pool.
  if (surplus_.erase(buffer.data()) == 0) lent_bytes_ -= std::min(lent_bytes_, buffer.size());
  if (buffer.size() == kLarge && spares_.size() < kMostSpares) {
    spares_.push_back(buffer.data());
  } else {
    ::operator delete(buffer.data(), buffer.size());
  }
}

void BufferPool::release_spares() {
  const std::scoped_lock lock(mutex_);
  for (std::uint8_t* buffer : spares_) ::operator delete(buffer, kLarge);
  spares_ = {};
}

bool BufferPool::has_loans() {
  const std::scoped_lock lock(mutex_);
  return lent_bytes_ > 0 || !surplus_.empty();
}

}  // namespace assay::collector
