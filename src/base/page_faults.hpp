// Two ways to spare page faults, which can take a third of the time of work on much memory.
#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include <memory>
#include <vector>

namespace assay::base {

// Room that is never filled takes no memory, so `count` may be an upper bound.
template <class Item>
void reserve_in_huge_pages(std::vector<Item>& items, std::size_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  items.reserve(count);
  auto* start = static_cast<void*>(items.data());
  std::size_t bytes = items.capacity() * sizeof(Item);
  if (bytes >= 4 * kHugePage && std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// Keeps freed memory for the next allocation. Only a program calls this, and not a library.
inline void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace assay::base
