// Reads the file of chunks that the collector wrote for one process, a few chunks at a time.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <queue>
#include <vector>

#include "base/file.hpp"
#include "base/progress.hpp"
#include "base/stop.hpp"
#include "collector/chunk_format.hpp"

namespace assay::importer {

class ChunkFile {
 public:
  using NoteVisitor = std::function<void(const chunk::Note&, std::string_view, std::string_view)>;

  explicit ChunkFile(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Whether the file ends in something that is not a whole chunk.
  [[nodiscard]] bool is_cut() const { return is_cut_; }

  // Visits each note with its text and its detail, which stay valid as long as this object.
  void for_each_note(const NoteVisitor& visit) const;

  // These two give the records of this type in the order in which they were written.
  template <class Record, class Visit>
  void for_each(chunk::Type type, const Visit& visit) const {
    for (const base::Bytes bytes : chunks_of(type))
      std::ranges::for_each(read<Record>(bytes), visit);
  }

  template <class Record>
  [[nodiscard]] std::vector<Record> all(chunk::Type type) const {
    std::vector<Record> records;
    for_each<Record>(type, [&](const Record& record) { records.push_back(record); });
    return records;
  }

  // Visits the records of this type in order of `key`. Threads fill their own buffers, so the keys
  // of chunks overlap. Only overlapping chunks are in memory together.
  template <class Record, class Key, class Visit>
  void for_each_in_order(chunk::Type type, const Key& key, const Visit& visit) const {
    using KeyValue = std::invoke_result_t<Key, const Record&>;
    std::vector<std::pair<KeyValue, base::Bytes>> by_first_key;
    for (const base::Bytes bytes : chunks_of(type)) {
      base::stop_if_asked();
      std::optional<KeyValue> first;
      for (std::size_t at = 0; at < count_in<Record>(bytes); ++at) {
        const KeyValue own = key(base::load<Record>(bytes, at * sizeof(Record), "a record"));
        if (!first || own < *first) first = own;
      }
      if (first) by_first_key.emplace_back(*first, bytes);
      release(bytes);
    }
    std::ranges::stable_sort(by_first_key, {}, [](const auto& entry) { return entry.first; });

    const auto is_later = [&](const Record& a, const Record& b) { return key(b) < key(a); };
    std::priority_queue<Record, std::vector<Record>, decltype(is_later)> waiting(is_later);
    const auto visit_before = [&](const KeyValue& limit) {
      for (; !waiting.empty() && key(waiting.top()) < limit; waiting.pop()) visit(waiting.top());
    };
    base::Task task(type == chunk::Type::kCalls ? "Converting calls" : "Converting GPU work",
                    by_first_key.size());
    for (auto entry = by_first_key.begin(); entry != by_first_key.end(); ++entry, task.advance()) {
      visit_before(entry->first);
      std::vector<Record> records = read<Record>(entry->second);
      // The records that no later chunk overlaps need not pass through the queue.
      const bool is_sorted = sort_unless_tied(records, key);
      auto record = records.begin();
      if (is_sorted) {
        const auto next = std::next(entry);
        for (;
             record != records.end() && (next == by_first_key.end() || key(*record) < next->first);
             ++record) {
          visit_before(key(*record));
          visit(*record);
        }
      }
      for (; record != records.end(); ++record) waiting.push(*record);
    }
    for (; !waiting.empty(); waiting.pop()) visit(waiting.top());
  }

 private:
  [[nodiscard]] std::vector<base::Bytes> chunks_of(chunk::Type type) const;
  void release(base::Bytes part) const;

  template <class Record, class Key>
  static bool sort_unless_tied(std::vector<Record>& records, const Key& key) {
    const auto rises = [&](const std::vector<Record>& some) {
      return std::ranges::adjacent_find(some, std::greater_equal(), key) == some.end();
    };
    if (rises(records)) return true;
    std::vector<Record> sorted = records;
    std::ranges::sort(sorted, {}, key);
    if (!rises(sorted)) return false;
    records = std::move(sorted);
    return true;
  }

  template <class Record>
  static std::size_t count_in(base::Bytes bytes) {
    if (bytes.size() % sizeof(Record) != 0) base::fail("damaged: a chunk ends within a record");
    return bytes.size() / sizeof(Record);
  }

  template <class Record>
  [[nodiscard]] std::vector<Record> read(base::Bytes bytes) const {
    std::vector<Record> records(count_in<Record>(bytes));
    if (!records.empty()) std::memcpy(records.data(), bytes.data(), bytes.size());
    release(bytes);
    return records;
  }

  std::filesystem::path path_;
  base::MappedFile file_;
  std::vector<std::pair<chunk::Type, base::Bytes>> chunks_;
  bool is_cut_ = false;
  mutable std::size_t touched_bytes_ = 0;
};

}  // namespace assay::importer
