// Remembers one thread's recent paths, so that a call that repeats needs no walk of the stack.
#pragma once

#include <vector>

#include "collector/stacks/unwinder.hpp"

namespace assay::collector {

// A path is the same as before if the stack has the same depth, and every return address is in the
// same place.
class PathMemo {
 public:
  // `bottom` is the caller's own frame, and `site` any address that tells its callers apart.
  // Returns 0 if the path is not known.
  [[nodiscard]] std::uint32_t find(Address bottom, Address site) const;

  // `stack` is the calling thread's, as it is now. A stack that cannot be checked is not kept.
  void keep(Address bottom, Address site, const Stack& stack, AddressRange bounds,
            std::uint32_t path);

 private:
  struct Slot {
    Address place;
    Address value;
  };
  struct Entry {
    Address bottom = 0;
    std::uint32_t path = 0;
    std::vector<Slot> slots;
  };

  static constexpr std::size_t kSetBits = 7;
  static std::size_t set_of(Address bottom, Address site) {
    return (bottom * 31 + site) * 0x9e3779b97f4a7c15 >> (64 - kSetBits);
  }

  std::array<std::array<Entry, 8>, 1U << kSetBits> sets_;
  std::size_t kept_ = 0;
};

}  // namespace assay::collector
