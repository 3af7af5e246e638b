// Writes the calls and launches of a run, a block at a time, both as rows and packed.
//
// A store can be offered the same run several times as that grows. It writes only the blocks that
// differ from those that it holds, so the result is always that of the last offer alone.
#pragma once

#include "base/hash.hpp"
#include "run/packed/packed_rows.hpp"

namespace assay::run {

class EventStore {
 public:
  explicit EventStore(Database database) : database_(std::move(database)) {}

  // Offer a source's blocks in order. All but the last must be full.
  void put(Source source, std::size_t number, Cells cells);
  // Removes this block and all later ones.
  void cut(Source source, std::size_t number);

  [[nodiscard]] std::size_t blocks_held() const;
  [[nodiscard]] std::size_t blocks_removed() const { return blocks_removed_; }

  // Whether a write failed, after which the database is of no use.
  [[nodiscard]] bool is_broken() const { return is_broken_; }

 private:
  struct Table {
    std::vector<base::Digest> blocks;
    std::optional<SqlStatement> insert;
    std::vector<std::optional<std::int64_t>> bound;  // the parameters that `insert` has now
  };

  void insert_rows(Source source, Cells cells);
  template <class Write>
  void write_whole(const Write& write);

  Database database_;
  std::array<Table, 2> tables_;  // of calls and of launches
  std::size_t blocks_removed_ = 0;
  bool is_broken_ = false;
};

// Gathers the rows of one source into blocks for a store.
template <Source kSource, class Columns>
class BlockWriter {
 public:
  void add(EventStore& store, Cells row) {
    cells_.insert(cells_.end(), row.begin(), row.end());
    if (cells_.size() < kRowsInBlock * Columns::kCount) return;
    store.put(kSource, full_blocks_++, cells_);
    cells_.clear();
  }

  // Makes the store hold exactly the rows that were added so far.
  void flush(EventStore& store) const {
    if (!cells_.empty()) store.put(kSource, full_blocks_, cells_);
    store.cut(kSource, full_blocks_ + (cells_.empty() ? 0 : 1));
  }

 private:
  std::vector<std::int64_t> cells_;
  std::size_t full_blocks_ = 0;
};

}  // namespace assay::run
