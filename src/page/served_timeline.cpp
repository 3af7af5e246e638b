#include "page/served_timeline.hpp"

#include <utility>

namespace assay::report {
namespace {

using analysis::Piece;

// A row has about two pieces for each pixel, unless there are very many rows.
constexpr std::size_t kMostServedOfRow = 2500;
constexpr std::size_t kMostServed = 400'000;

// A JSON library would take longer to build these lists than all else in a zoom.
template <class ValueOf>
void append_column(std::string& text, std::string_view key, std::span<const Piece> pieces,
                   const ValueOf& value_of) {
  text.append(text.ends_with('{') ? "\"" : ",\"").append(key).append("\":[");
  for (const Piece& piece : pieces) {
    const fmt::format_int number(value_of(piece));
    text.append(number.data(), number.size()).push_back(',');
  }
  if (!pieces.empty()) text.pop_back();
  text += ']';
}

}  // namespace

void ServedTimeline::add(analysis::PieceRow row, const structure::Contexts& stacks) {
  const std::size_t first = std::exchange(event_count_, event_count_ + row.pieces.size());
  if (event_count_ >= run::kNoSpan) base::fail("there are too many events; choose fewer --ranks");
  rows_.push_back({{std::move(row.pieces), stacks},
                   first,
                   row.takes_blame,
                   row.kind == run::SpanKind::kGpuWork});
}

std::size_t ServedTimeline::row_of(std::size_t event) const {
  return std::ranges::upper_bound(rows_, event, {}, &Row::first_event) - rows_.begin() - 1;
}

// A host that runs ahead of its GPU made the calls long before the time in view.
void ServedTimeline::widen_to_causes(Slices& slices, std::size_t most) const {
  for (const analysis::ZoomLevels::Slice& work : Slices(slices)) {
    for (const Piece& piece : work.pieces) {
      if (piece.cause == run::kNoSpan) continue;
      const std::size_t row = row_of(piece.cause);
      auto& [calls, first] = slices[row];
      const std::size_t place = piece.cause - rows_[row].first_event;
      if (!first || place >= *first) continue;
      const std::size_t count = calls.size() + *first - place;
      if (count > most) continue;
      calls = std::span(rows_[row].levels.events()).subspan(place, count);
      first = place;
    }
  }
}

std::string ServedTimeline::rows_json(analysis::Interval time) const {
  const std::size_t most = std::clamp(kMostServed / std::max<std::size_t>(rows_.size(), 1),
                                      4 * analysis::ZoomLevels::kFewestPieces, kMostServedOfRow);
  Slices slices;
  for (const Row& row : rows_) slices.push_back(row.levels.slice(time, most));
  widen_to_causes(slices, 2 * most);
  std::vector<std::size_t> firsts = {0};
  for (const auto& slice : slices) firsts.push_back(firsts.back() + slice.pieces.size());
  const auto number_of_cause = [&](const Piece& piece) -> std::int64_t {
    if (piece.cause == run::kNoSpan) return -1;
    const std::size_t row = row_of(piece.cause);
    const auto& [calls, first] = slices[row];
    const std::size_t place = piece.cause - rows_[row].first_event;
    if (!first || place < *first || place >= *first + calls.size()) return -1;
    return static_cast<std::int64_t>(firsts[row] + place - *first);
  };

  std::string text = "[";
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const auto add = [&](std::string_view key, const auto& value_of) {
      append_column(text, key, slices[at].pieces, value_of);
    };
    text += at == 0 ? "{" : ",{";
    run::Time last = 0;
    add("gap",
        [&](const Piece& piece) { return piece.time.start - std::exchange(last, piece.time.end); });
    add("length", [](const Piece& piece) { return piece.time.length(); });
    add("node", [](const Piece& piece) { return piece.node; });
    if (!slices[at].first_event) {
      add("busy", [](const Piece& piece) { return piece.busy; });
      add("count", [](const Piece& piece) { return piece.is_mixed ? -piece.count : piece.count; });
    }
    if (rows_[at].takes_blame) add("idle", [](const Piece& piece) { return piece.idle; });
    if (rows_[at].has_causes) add("cause", number_of_cause);
    text += '}';
  }
  return text + "]";
}

}  // namespace assay::report
