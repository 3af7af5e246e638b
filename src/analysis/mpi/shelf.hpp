// Keeps lists of plain records in a temporary file, under a rank and a peer. With it, a merge holds
// in memory only what concerns one rank.
#pragma once

#include <cstring>
#include <map>

#include "run/sqlite.hpp"

namespace assay::analysis::mpi {

template <class Record>
class Shelf {
 public:
  using Lists = std::map<std::int64_t, std::vector<Record>>;

  Shelf() {
    database_.execute(
        "CREATE TABLE lists(rank INTEGER, peer INTEGER, records BLOB);"
        "CREATE INDEX by_rank ON lists(rank); CREATE INDEX by_peer ON lists(peer)");
  }

  void put(std::int64_t rank, std::int64_t peer, const std::vector<Record>& records) {
    static_assert(std::is_trivially_copyable_v<Record>);
    if (records.empty()) return;
    const std::string_view bytes(reinterpret_cast<const char*>(records.data()),
                                 records.size() * sizeof(Record));
    database_.query("INSERT INTO lists VALUES (?, ?, CAST(? AS BLOB))", rank, peer, bytes).next();
  }

  // Returns this rank's lists by their peer.
  [[nodiscard]] Lists of(std::int64_t rank) const {
    return read("SELECT peer, records FROM lists WHERE rank = ?", rank);
  }

  // Returns the lists that have this peer, by their rank.
  [[nodiscard]] Lists about(std::int64_t peer) const {
    return read("SELECT rank, records FROM lists WHERE peer = ?", peer);
  }

 private:
  [[nodiscard]] Lists read(std::string_view sql, std::int64_t key) const {
    Lists lists;
    for (run::SqlStatement row = database_.query(sql, key); row.next();) {
      const std::string_view bytes = row.text(1);
      std::vector<Record>& records = lists[row.integer(0)];
      records.resize(bytes.size() / sizeof(Record));
      std::memcpy(records.data(), bytes.data(), bytes.size());
    }
    return lists;
  }

  run::Database database_ = run::Database::create({}, "a temporary file");
};

}  // namespace assay::analysis::mpi
