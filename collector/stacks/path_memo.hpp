// Remembers one thread's recent paths, so that a call that repeats needs no walk of the stack.
#pragma once

#include <vector>

#include "collector/own_memory.hpp"
#include "collector/stacks/unwinder.hpp"

namespace assay::collector {

// A path is the same as before if the stack has the same depth, every return address is in the same
// place, and the same libraries lie at those addresses.
class PathMemo {
 public:
  PathMemo();

  // `bottom` is the caller's own frame. `site` tells its callers apart, and must stand for whatever
  // else the path depends on. Returns 0 if the path is not known.
  [[nodiscard]] std::uint32_t find(Address bottom, Address site) const;

  // `stack` holds the calling thread's native frames. A stack that cannot be checked is not kept.
  void keep(Address bottom, Address site, const Stack& stack, AddressRange bounds,
            std::uint32_t path);

 private:
  struct Slot {
    Address place;
    Address value;
  };
  struct Library {
    std::uint32_t code;
    Address inside;
    std::uint64_t stamp;
  };
  struct Entry {
    explicit Entry(std::pmr::memory_resource* pool) : slots(pool), libraries(pool) {}

    Address bottom = 0;
    Address site = 0;
    std::uint32_t path = 0;
    std::pmr::vector<Slot> slots;
    std::pmr::vector<Library> libraries;
  };

  static constexpr std::size_t kSetBits = 7;
  static constexpr std::size_t kSetSize = 8;
  static std::size_t start_of_set(Address bottom, Address site) {
    return ((bottom * 31 + site) * 0x9e3779b97f4a7c15 >> (64 - kSetBits)) * kSetSize;
  }

  std::pmr::unsynchronized_pool_resource pool_{own_pages()};
  std::pmr::vector<Entry> entries_{&pool_};
  Entry draft_{&pool_};  // holds on to the memory of the entry that was last replaced
  std::size_t kept_ = 0;
};

}  // namespace assay::collector
