// Reduces a timeline to a bounded number of pieces, whose times still add up.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace assay::analysis {

// One span, or several short ones that lie close together.
struct Piece {
  Interval time;
  NodeId node = kRoot;  // for mixed spans, their common ancestor
  run::Time busy = 0;   // the sum of their lengths
  run::Time idle = 0;   // how much of that the GPU had nothing to do
  std::int64_t count = 1;
  bool is_mixed = false;
  run::SpanNumber cause = run::kNoSpan;  // of GPU work: the number of its call's piece
};

constexpr std::size_t kMostJoinedPieces = 4;

// Joins neighbours into at most kMostJoinedPieces side by side, each as wide as its share of the
// time. The costliest callees keep a piece of their own.
std::vector<Piece> joined(std::span<const Piece> neighbours, const structure::Contexts& contexts);

struct PieceRow {
  std::string name;
  std::optional<run::SpanKind> kind;  // none for the GPU's idle times
  run::Pid pid = 0;
  bool takes_blame = false;  // for the idle time
  Lane::Role role = Lane::Role::kRecorded;
  std::vector<Piece> pieces;
};

struct TimelineSummary {
  std::vector<PieceRow> rows;  // pieces are numbered through all of them
  run::Time resolution = 0;    // spans shorter than this may be taken together
  std::size_t spans = 0;
  std::size_t spans_left_out = 0;  // the spans of rows that were too empty or too deep to keep
};

// Summarises one part. Each process has its streams first, and then its threads. Spans in the time
// `detailed` keep their own pieces, unless they are too many.
TimelineSummary summarise(const Timeline& timeline, const Timeline::Part& part,
                          std::size_t most_pieces, std::size_t most_rows,
                          std::optional<Interval> detailed = {});

}  // namespace assay::analysis
