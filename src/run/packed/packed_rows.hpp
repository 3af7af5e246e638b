// Keeps a second copy of a run's longest tables, in blocks that are far faster to read than rows.
//
// The copy counts only while the file's checksum holds, so an edit through SQLite sets it aside.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "run/run.hpp"

namespace assay::run {

// Each source is a query whose cells are whole numbers, with 0 for null. A file stores these
// numbers, so a source whose columns change needs a new one.
enum class Source : std::uint8_t { kCalls, kLaunches, kPaths, kCpuSamples };
constexpr std::size_t kSourceCount = 4;

// These name the columns of the sources.
struct CallCells {
  enum : std::uint8_t { kId, kName, kPid, kTid, kStart, kEnd, kResult, kRange, kPath, kCount };
};
struct LaunchCells {
  enum : std::uint8_t {
    kId,
    kCall,
    kPid,
    kTid,
    kCallStart,
    kStart,
    kEnd,
    kRange,
    kDevice,
    kStream,
    kPath,
    kGraphNode,
    kName,
    kShape,
    kCount
  };
};
struct PathCells {
  enum : std::uint8_t { kId, kParent, kFrame, kCount };
};
struct SampleCells {
  enum : std::uint8_t { kPid, kTid, kTime, kIsReal, kWeight, kPath, kRange, kCount };
};

constexpr std::size_t kRowsInBlock = 1024;

// The cells of some rows, one row after another.
using Cells = std::span<const std::int64_t>;

std::size_t column_count(Source source);

void create_packed_table(const Database& database);
void insert_block(const Database& database, Source source, std::size_t number, Cells cells);
void delete_blocks_from(const Database& database, Source source, std::size_t number);

// Makes the copy of a source anew from its table.
void pack_table(const Database& database, Source source);

// Replaces all that was derived from the tables of a file, which may have been edited since.
void derive_again(const Database& database);

class RowReader {
 public:
  RowReader(Database database, bool is_sealed)
      : database_(std::move(database)), is_sealed_(is_sealed) {}

  // Returns at least the number of rows if the source has a packed copy, and otherwise 0.
  [[nodiscard]] std::size_t packed_size(Source source) const {
    return blocks_of(source).size() * kRowsInBlock;
  }

  // Visits all rows in order of their ids, or else those of some calls in order of their calls.
  template <class Columns, class Visit>
  void for_each(Source source, std::optional<CallSpan> span, const Visit& visit) const {
    for_each_block(source, span, [&](Cells cells) {
      for (std::size_t at = 0; at < cells.size(); at += Columns::kCount) visit(&cells[at]);
    });
  }

 private:
  using BlockVisitor = std::function<void(Cells)>;

  void for_each_block(Source source, std::optional<CallSpan> span, const BlockVisitor& visit) const;
  // Returns for each block the lowest and the highest call in it.
  const std::vector<CallSpan>& blocks_of(Source source) const;

  Database database_;
  bool is_sealed_;
  mutable std::optional<std::array<std::vector<CallSpan>, kSourceCount>> blocks_;
};

}  // namespace assay::run
