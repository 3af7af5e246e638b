// The text of every word decoded so far, for one architecture and nvdisasm version. Each run adds
// a table of its own and none is ever rewritten, so parallel runs need no lock.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/cache.hpp"
#include "binary/architecture.hpp"
#include "sass/text_table.hpp"

namespace assay::sass {

class TextCache {
 public:
  TextCache(base::Cache cache, binary::Architecture arch, std::string_view nvdisasm_version);

  // Empty if the word has not been decoded. Safe on many threads.
  [[nodiscard]] std::string_view find(Word word) const;

  // Also removes the tables that lookups found damaged, keeping their sound records.
  void add(std::span<const TextTable::Entry> entries);

 private:
  void store(std::span<const TextTable::Entry> entries);
  void merge_small_and_damaged();

  base::Cache cache_;
  std::string group_;
  std::uint64_t identity_;
  std::vector<std::unique_ptr<TextTable>> tables_;  // the largest first
};

}  // namespace assay::sass
