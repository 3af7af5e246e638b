// Finds the loaded program or library that holds an address. A search is safe in a signal handler:
// it takes none of the loader's locks, and other threads may load and unload meanwhile.
#pragma once

#include <link.h>

#include <memory_resource>
#include <optional>
#include <vector>

#include "collector/stacks/safe_memory.hpp"

namespace assay::collector {

struct LoadedObject {
  AddressRange range;
  Address unwind_table = 0;  // its .eh_frame_hdr
  const link_map* map = nullptr;
};

// From version 2.35 glibc has _dl_find_object() for this. Before that, the object keeps a copy of
// the loader's list. A stand-in for dlopen() could not keep such a copy fresh: it would miss the C
// library's own calls, and the loader would search the collector's RUNPATH, not the caller's.
class LoadedObjects {
 public:
  explicit LoadedObjects(std::pmr::memory_resource* pool) : copy_(pool) {}

  // Call this before any search, outside a signal handler. Returns false for an unknown C library.
  static bool prepare();

  std::optional<LoadedObject> find(Address address);

  // Returns a value that changes when another object takes the place of the one at `address`, which
  // must be in use on the calling thread's stack. Any thread may call this at any time.
  static std::uint64_t stamp_at(Address address);

 private:
  bool copy_list();

  std::pmr::vector<LoadedObject> copy_;
  std::optional<std::uint64_t> copied_version_;  // none if the copy may lack some objects
};

}  // namespace assay::collector
