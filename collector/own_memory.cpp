#include "collector/own_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace assay::collector {
namespace {

class PageSource : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* pages =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
  }

  void do_deallocate(void* pages, std::size_t bytes, std::size_t /*alignment*/) override {
    ::munmap(pages, bytes);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace

// The source is never destroyed, since records are written while the process ends.
std::pmr::memory_resource* own_pages() {
  static auto* const kSource = new PageSource;
  return kSource;
}

}  // namespace assay::collector

// These operators serve only the collector's own code, since they are not exported.
void* operator new(std::size_t bytes) {
  void* block = std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }

// When glibc frees a block that it had mapped, it raises the whole process's thresholds for mapping
// and trimming to fit that block. A block that has first been shrunk leaves them as they are.
void operator delete(void* block, std::size_t bytes) noexcept {
  constexpr std::size_t kSmallestMapped = 127 << 10;
  void* shrunk = bytes < kSmallestMapped ? nullptr : std::realloc(block, 1);
  std::free(shrunk != nullptr ? shrunk : block);
}
