// Keeps one value in the cache under a key.
#pragma once

#include <memory>
#include <string>

#include "base/cache.hpp"
#include "base/file.hpp"

namespace assay::base {

class CacheSlot {
 public:
  // `kind` names the format of the value and its version. `key` holds all that the value depends
  // on.
  CacheSlot(Cache cache, std::string_view kind, Bytes key);

  // Returns null if there is no value, or only a damaged one.
  [[nodiscard]] std::unique_ptr<MappedFile> read() const;
  void write(Bytes value) const;

 private:
  Cache cache_;
  std::string group_;
};

}  // namespace assay::base
