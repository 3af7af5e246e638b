#include "analysis/timeline/zoom_levels.hpp"

#include "base/stop.hpp"

namespace assay::analysis {
namespace {

// Returns the median time from one piece to the next, which long pauses do not distort.
run::Time usual_spacing(const std::vector<Piece>& pieces) {
  constexpr std::size_t kLookedAt = 1000;
  std::vector<run::Time> spacings;
  for (std::size_t at = 1; at < pieces.size(); at += pieces.size() / kLookedAt + 1)
    spacings.push_back(pieces[at].time.start - pieces[at - 1].time.start);
  const auto middle = spacings.begin() + std::ssize(spacings) / 2;
  std::ranges::nth_element(spacings, middle);
  return std::max<run::Time>(*middle, 1);
}

std::vector<Piece> coarser(std::span<const Piece> rest, run::Time resolution,
                           const structure::Contexts& contexts) {
  std::vector<Piece> result;
  while (!rest.empty()) {
    const run::Time stretch = rest.front().time.start / resolution;
    const auto stop = std::ranges::find_if(rest, [&](const Piece& piece) {
      return piece.time.length() >= resolution || piece.time.start / resolution != stretch;
    });
    const auto together = rest.first(std::max<std::size_t>(stop - rest.begin(), 1));
    // Joining moves pieces, which is worth it only if they become fewer.
    const std::vector<Piece> fewer =
        together.size() > 1 ? joined(together, contexts) : std::vector<Piece>();
    const bool is_joined = !fewer.empty() && fewer.size() < together.size();
    std::ranges::copy(is_joined ? std::span(fewer) : together, std::back_inserter(result));
    rest = rest.subspan(together.size());
  }
  result.shrink_to_fit();
  return result;
}

}  // namespace

ZoomLevels::ZoomLevels(std::vector<Piece> events, const structure::Contexts& contexts) {
  constexpr run::Time kLongestResolution = std::numeric_limits<run::Time>::max() / 4;
  levels_.push_back(std::move(events));
  if (levels_.front().size() <= kFewestPieces) return;
  // Each level has at most two thirds of the pieces of the one before, which bounds their memory.
  run::Time resolution = std::min(usual_spacing(levels_.front()), kLongestResolution / 8) * 8;
  for (; levels_.back().size() > kFewestPieces && resolution < kLongestResolution;
       resolution *= 2) {
    base::stop_if_asked();
    std::vector<Piece> level = coarser(levels_.back(), resolution, contexts);
    if (3 * level.size() <= 2 * levels_.back().size()) levels_.push_back(std::move(level));
  }
}

ZoomLevels::Slice ZoomLevels::slice(Interval time, std::size_t most) const {
  Slice found;
  for (const std::vector<Piece>& level : levels_) {
    const auto first = std::ranges::partition_point(
        level, [&](const Piece& piece) { return piece.time.end < time.start; });
    const auto last = std::partition_point(
        first, level.end(), [&](const Piece& piece) { return piece.time.start <= time.end; });
    found = {{first, last}};
    if (&level == &levels_.front()) found.first_event = first - level.begin();
    if (found.pieces.size() <= most) break;
  }
  return found;
}

}  // namespace assay::analysis
