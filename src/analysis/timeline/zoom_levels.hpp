// Keeps a row of a timeline at every resolution, so that the cost of showing a stretch of time does
// not depend on how many events the row has.
#pragma once

#include "analysis/timeline/timeline_summary.hpp"

namespace assay::analysis {

class ZoomLevels {
 public:
  struct Slice {
    std::span<const Piece> pieces;
    std::optional<std::size_t> first_event;  // if each piece is one event: the place of the first
  };

  // `events` has one piece for each event, in order. Their nodes are those of `contexts`.
  ZoomLevels(std::vector<Piece> events, const structure::Contexts& contexts);

  [[nodiscard]] const std::vector<Piece>& events() const { return levels_.front(); }

  // Returns the pieces that touch this time, at the finest level that has at most `most` of them.
  [[nodiscard]] Slice slice(Interval time, std::size_t most) const;

  // The coarsest level has about this many pieces, so `most` should be several times more.
  static constexpr std::size_t kFewestPieces = 16;

 private:
  std::vector<std::vector<Piece>> levels_;
};

}  // namespace assay::analysis
