// Caches the templates and texts that are known so far, for one architecture and nvdisasm version.
// Each run adds a table of its own and none is ever rewritten, so parallel runs need no lock.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/cache.hpp"
#include "binary/architecture.hpp"
#include "sass/disasm/text_table.hpp"

namespace assay::sass {

class TextCache {
 public:
  TextCache(base::Cache cache, binary::Architecture arch, std::string_view nvdisasm_version);

  [[nodiscard]] bool is_empty() const { return tables_.empty(); }

  // Fills each empty text whose key is known. The texts stay valid until close_merged_tables().
  // Several threads may call this at once.
  void find_all(std::span<const Word> keys, std::span<std::string_view> texts) const;

  // Stores the entries. It also removes tables that lookups found damaged, but keeps their sound
  // records.
  void add(std::span<const TextTable::Entry> entries);

  void close_merged_tables() { retired_.clear(); }

 private:
  void store(std::span<const TextTable::Entry> entries);
  void merge_small_and_damaged();

  base::Cache cache_;
  std::string group_;
  std::uint64_t identity_;
  std::vector<std::unique_ptr<TextTable>> tables_;  // the largest first
  std::vector<std::unique_ptr<TextTable>> retired_;
};

}  // namespace assay::sass
