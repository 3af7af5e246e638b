#include "base/cache_slot.hpp"

#include "base/hash.hpp"

namespace assay::base {

CacheSlot::CacheSlot(Cache cache, std::string_view kind, Bytes key) : cache_(std::move(cache)) {
  const auto [low, high] = digest(key);
  group_ = fmt::format("{}/{:016x}{:016x}", kind, high, low);
}

std::unique_ptr<MappedFile> CacheSlot::read() const {
  for (const Cache::Entry& entry : cache_.entries(group_)) {
    try {
      auto file = std::make_unique<MappedFile>(entry.path);
      if (Cache::is_intact(entry.path, file->bytes())) {
        Cache::mark_used(entry.path);
        return file;
      }
      Cache::remove(entry.path);
    } catch (const Error&) {
      continue;  // evicted by another run just now
    }
  }
  return nullptr;
}

void CacheSlot::write(Bytes value) const {
  if (cache_.add(group_, value)) cache_.trim();
}

}  // namespace assay::base
