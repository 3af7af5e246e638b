#include "sass/disasm/text_cache.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "sass/disasm/layouts.hpp"
#include "sass/disasm/word_set.hpp"

namespace assay::sass {
namespace {

// This must also change with the meaning of a shape's key or of a template.
constexpr int kFormatVersion = 2;

// A miss asks every table, so past this many the smaller ones are merged.
constexpr std::size_t kMostTables = 8;
constexpr std::size_t kKeptApart = 3;
constexpr std::size_t kLargestMerge = std::size_t{128} << 20;

void sort_by_size(std::vector<std::unique_ptr<TextTable>>& tables) {
  std::ranges::sort(tables, std::greater(), [](const auto& table) { return table->size_bytes(); });
}

}  // namespace

TextCache::TextCache(base::Cache cache, binary::Architecture arch,
                     std::string_view nvdisasm_version)
    : cache_(std::move(cache)),
      group_(fmt::format("sass-v{}-{:016x}/{}-{}", kFormatVersion, Layouts::fingerprint(),
                         nvdisasm_version, arch.name())),
      identity_(base::hash(group_)) {
  for (const base::Cache::Entry& entry : cache_.entries(group_)) {
    try {
      tables_.push_back(std::make_unique<TextTable>(entry.path, identity_));
      base::Cache::mark_used(entry.path);
    } catch (const Error&) {
      continue;  // merged or evicted by another run just now
    }
  }
  sort_by_size(tables_);
}

void TextCache::find_all(std::span<const Word> keys, std::span<std::string_view> texts) const {
  for (const auto& table : tables_) table->find_all(keys, texts);
}

void TextCache::add(std::span<const TextTable::Entry> entries) {
  merge_small_and_damaged();
  store(entries);
  cache_.trim();
}

void TextCache::store(std::span<const TextTable::Entry> entries) {
  if (entries.empty()) return;
  std::string bytes = TextTable::serialise(entries, identity_);
  std::unique_ptr<TextTable> table;
  if (const auto path = cache_.add(group_, bytes)) {
    try {
      table = std::make_unique<TextTable>(*path, identity_);
    } catch (const Error&) {
      table = nullptr;  // evicted already
    }
  }
  if (!table) table = std::make_unique<TextTable>(std::move(bytes), identity_);
  tables_.push_back(std::move(table));
  sort_by_size(tables_);
}

void TextCache::merge_small_and_damaged() {
  const bool crowded = tables_.size() >= kMostTables;
  const std::size_t retired_before = retired_.size();
  std::size_t bytes = 0;
  for (std::size_t index = tables_.size(); index-- > 0;) {
    bytes += tables_[index]->size_bytes();
    if (tables_[index]->is_damaged() ||
        (crowded && index >= kKeptApart && bytes <= kLargestMerge)) {
      retired_.push_back(std::move(tables_[index]));
    }
  }
  std::erase(tables_, nullptr);

  WordSet seen;
  std::vector<TextTable::Entry> entries;
  for (const auto& table : std::span(retired_).subspan(retired_before)) {
    table->for_each([&](const TextTable::Entry& entry) {
      if (seen.insert(entry.key)) entries.push_back(entry);
    });
    base::Cache::remove(table->path());
  }
  store(entries);
}

}  // namespace assay::sass
