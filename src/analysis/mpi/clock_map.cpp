#include "analysis/mpi/clock_map.hpp"

#include <cmath>

namespace assay::analysis::mpi {

// Clocks drift, so each quarter of a second gets an offset of its own, if it has enough meetings.
ClockMap::ClockMap(std::vector<Meeting> meetings) {
  constexpr Time kShortestStretch = 250'000'000;
  constexpr Time kLongestStretch = 5'000'000'000;
  constexpr std::ptrdiff_t kFewestMeetings = 8;
  std::ranges::sort(meetings, {}, &Meeting::own_end);
  for (auto first = meetings.begin(); first != meetings.end();) {
    const auto after = [&](Time length) {
      return std::ranges::upper_bound(meetings, first->own_end + length, {}, &Meeting::own_end);
    };
    const auto enough = first + std::min(kFewestMeetings, meetings.end() - first);
    const auto last = std::clamp(enough, after(kShortestStretch), after(kLongestStretch));
    add_knot({first, last});
    first = last;
  }
}

// Ranks leave such a collective almost together, and neither leaves before the other has come.
void ClockMap::add_knot(std::span<const Meeting> meetings) {
  std::vector<Time> lags;
  Time least = std::numeric_limits<Time>::min();
  Time most = std::numeric_limits<Time>::max();
  for (const Meeting& meeting : meetings) {
    lags.push_back(meeting.other_end - meeting.own_end);
    least = std::max(least, meeting.other_start - meeting.own_end);
    most = std::min(most, meeting.other_end - meeting.own_start);
  }
  std::ranges::nth_element(lags, lags.begin() + std::ssize(lags) / 2);
  const Time offset =
      std::clamp(lags[lags.size() / 2], std::min(least, most), std::max(least, most));
  error_ = std::max({error_, std::abs(offset - least), std::abs(most - offset)});
  knots_.push_back({meetings[meetings.size() / 2].own_end, offset});
}

Time ClockMap::operator()(Time own) const {
  const auto later = std::ranges::upper_bound(knots_, own, {}, &Knot::time);
  if (later == knots_.begin()) return own + later->offset;
  const Knot& earlier = later[-1];
  if (later == knots_.end()) return own + earlier.offset;
  const double part =
      static_cast<double>(own - earlier.time) / static_cast<double>(later->time - earlier.time);
  return own + earlier.offset +
         std::llround(part * static_cast<double>(later->offset - earlier.offset));
}

}  // namespace assay::analysis::mpi
