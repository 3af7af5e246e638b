// Builds the page's timeline, with each row stored as columns of numbers.
#include <utility>

#include "analysis/timeline/timeline_summary.hpp"
#include "page/page_sections.hpp"
#include "page/served_timeline.hpp"
#include "report/format/units.hpp"
#include "report/tree/tree.hpp"

namespace assay::report {
namespace {

using analysis::NodeId;
using analysis::Piece;
using analysis::Timeline;

// The frames that the timeline uses, without loops and lines, and each call path once.
class StackTable {
 public:
  explicit StackTable(const structure::Contexts& all) : all_(all) {
    numbers_[analysis::kRoot] = analysis::kRoot;
  }

  NodeId number_of(NodeId node) {
    if (const auto known = numbers_.find(node); known != numbers_.end()) return known->second;
    NodeId own = analysis::kRoot;
    for (const NodeId step : all_.path_to(node)) {
      const structure::Frame& frame = all_.frame(step);
      const auto [number, is_new] = numbers_.try_emplace(step, own);
      if (is_new && !frame.is_detail()) number->second = used_.child(own, {frame.kind, frame.name});
      own = number->second;
    }
    return own;
  }

  [[nodiscard]] const structure::Contexts& contexts() const { return used_; }

  [[nodiscard]] Json json() const {
    const binary::ShortNames kernels = short_names_of_kernels(used_.frames());
    Json frames = Json::array();
    for (const structure::Frame& frame : used_.frames())
      frames.push_back(frame_json(frame, kernels));
    std::vector<std::int64_t> parents;
    std::vector<structure::FrameId> frame_of;
    for (NodeId node = 0; node < used_.size(); ++node) {
      parents.push_back(node == analysis::kRoot ? std::int64_t{-1} : used_.parent(node));
      frame_of.push_back(used_.frame_id(node));
    }
    return {{"frames", std::move(frames)}, {"frame", frame_of}, {"parent", parents}};
  }

 private:
  const structure::Contexts& all_;
  structure::Contexts used_;
  std::unordered_map<NodeId, NodeId> numbers_;
};

std::string_view kind_of_row(const analysis::PieceRow& row) {
  if (row.role == analysis::Lane::Role::kProjected) return "projected";
  if (row.role == analysis::Lane::Role::kOperators) return "operator";
  return row.kind ? name_of(*row.kind) : "idle";
}

// Returns one row as columns. A column that would say nothing new is left out.
Json timeline_row_json(const analysis::PieceRow& row, StackTable& stacks, std::size_t first_piece) {
  Json json = {{"name", page_name(row.name)}, {"kind", kind_of_row(row)}};
  const auto add = [&](const char* key, bool is_needed, const auto& value_of) {
    if (!is_needed) return;
    Json& column = json[key] = Json::array();
    for (const Piece& piece : row.pieces) column.push_back(value_of(piece));
  };
  const bool has_joined =
      std::ranges::any_of(row.pieces, [](const Piece& piece) { return piece.count > 1; });
  run::Time last = 0;
  add("gap", true,
      [&](const Piece& piece) { return piece.time.start - std::exchange(last, piece.time.end); });
  add("length", true, [](const Piece& piece) { return piece.time.length(); });
  add("node", true, [&](const Piece& piece) { return stacks.number_of(piece.node); });
  add("busy", has_joined, [](const Piece& piece) { return piece.busy; });
  add("count", has_joined,
      [](const Piece& piece) { return piece.is_mixed ? -piece.count : piece.count; });
  add("idle", row.takes_blame, [](const Piece& piece) { return piece.idle; });
  add("cause", row.kind == run::SpanKind::kGpuWork, [&](const Piece& piece) {
    return piece.cause == run::kNoSpan ? -1 : static_cast<std::int64_t>(first_piece + piece.cause);
  });
  return json;
}

std::vector<Timeline::Rank> evenly(const std::vector<Timeline::Rank>& ranks, std::size_t most) {
  if (ranks.size() <= most) return ranks;
  std::vector<Timeline::Rank> chosen;
  for (std::size_t at = 0; at < most; ++at)
    chosen.push_back(ranks[at * (ranks.size() - 1) / std::max<std::size_t>(most - 1, 1)]);
  return chosen;
}

// Returns the whole section, given the rows of events.
Json with_rows(PageInput& input, const Timeline& timeline, std::optional<analysis::Interval> step,
               Json rows, const StackTable& stacks, std::size_t most_pieces) {
  const analysis::TimelineSelection& selection = timeline.selection();
  Json json = {{"rows", std::move(rows)},
               {"stacks", stacks.json()},
               {"memory", memory_rows(timeline, step, most_pieces / 8)},
               {"counters", counter_rows(input, timeline, step, most_pieces / 6)}};
  if (step) json["step"] = {step->start, step->end};
  if (selection.time.start != analysis::TimelineSelection::kAllTime.start)
    json["from"] = selection.time.start;
  if (selection.time.end != analysis::TimelineSelection::kAllTime.end)
    json["to"] = selection.time.end;
  return json;
}

Json timeline_json(PageInput& input, const Timeline& timeline,
                   std::optional<analysis::Interval> step, std::size_t most_pieces) {
  constexpr std::size_t kMostRanks = 256;
  constexpr std::size_t kFewestPiecesOfRank = 500;
  constexpr std::size_t kFewestPiecesOfRow = 40;
  const std::vector<Timeline::Rank> ranks = evenly(
      timeline.ranks(), std::clamp<std::size_t>(most_pieces / kFewestPiecesOfRank, 1, kMostRanks));
  const std::size_t each = most_pieces / ranks.size();
  StackTable stacks(timeline.tree().contexts);
  Json rows = Json::array();
  analysis::TimelineSummary all;
  std::size_t pieces = 0;
  for (const Timeline::Rank rank : ranks) {
    timeline.with_part(rank, [&](const Timeline::Part& part) {
      const analysis::TimelineSummary summary =
          summarise(timeline, part, each, each / kFewestPiecesOfRow + 1, step);
      const std::size_t first_piece = pieces;
      for (const analysis::PieceRow& row : summary.rows) {
        rows.emplace_back(timeline_row_json(row, stacks, first_piece))["group"] =
            page_name(timeline.process_name(rank, row.pid));
        pieces += row.pieces.size();
      }
      all.resolution = std::max(all.resolution, summary.resolution);
      all.spans += summary.spans;
      all.spans_left_out += summary.spans_left_out;
    });
  }
  if (ranks.size() < timeline.ranks().size())
    input.summarised.push_back(
        fmt::format("The timeline has {} of {} ranks, evenly spaced. Choose others with --ranks.",
                    ranks.size(), timeline.ranks().size()));
  if (all.resolution > 0) {
    input.summarised.push_back(
        fmt::format("The timeline's {} events are in {} pieces: those under {} are taken together. "
                    "For detail use --from and --to, or assay export.",
                    all.spans, pieces, duration_text(all.resolution)));
  }
  if (all.spans_left_out > 0)
    input.summarised.push_back(
        fmt::format("The timeline leaves out its emptiest and deepest rows, with {} events.",
                    all.spans_left_out));
  return with_rows(input, timeline, step, std::move(rows), stacks, most_pieces);
}

}  // namespace

void add_timeline(PageInput& input, const Timeline& timeline,
                  std::optional<analysis::Interval> step, std::size_t bytes) {
  constexpr std::size_t kPieceBytes = 30;
  bool is_empty = true;
  input.fit("timeline", bytes, bytes / kPieceBytes, [&](std::size_t limit) {
    Json json = timeline_json(input, timeline, step, limit);
    is_empty = json["rows"].empty();
    return json;
  });
  if (!is_empty) return;
  if (!timeline.selection().has_all_time())
    base::fail("{}: holds no event in that time", timeline.scope().run().name());
  input.sections.erase("timeline");
}

void add_served_timeline(PageInput& input, const Timeline& timeline,
                         std::optional<analysis::Interval> step, ServedTimeline& served) {
  constexpr std::size_t kPiecesOfLevels = 600'000;  // memory and counters get no finer on zoom
  StackTable stacks(timeline.tree().contexts);
  Json rows = Json::array();
  std::size_t left_out = 0;
  for (const Timeline::Rank rank : timeline.ranks()) {
    timeline.with_part(rank, [&](const Timeline::Part& part) {
      analysis::TimelineSummary summary = summarise(timeline, part, SIZE_MAX, SIZE_MAX, step);
      left_out += summary.spans_left_out;
      const auto first_event = static_cast<run::SpanNumber>(served.event_count());
      for (analysis::PieceRow& row : summary.rows) {
        for (Piece& piece : row.pieces) {
          piece.node = stacks.number_of(piece.node);
          if (piece.cause != run::kNoSpan) piece.cause += first_event;
        }
        rows.push_back({{"name", page_name(row.name)},
                        {"kind", kind_of_row(row)},
                        {"group", page_name(timeline.process_name(rank, row.pid))}});
        served.add(std::move(row), stacks.contexts());
      }
    });
  }
  if (rows.empty()) return;
  if (left_out > 0)
    input.summarised.push_back(
        fmt::format("The timeline leaves out its deepest rows, with {} events.", left_out));
  const Json overview = Json::parse(served.rows_json(analysis::TimelineSelection::kAllTime));
  for (std::size_t at = 0; at < rows.size(); ++at) rows[at].update(overview[at]);
  Json json = with_rows(input, timeline, step, std::move(rows), stacks, kPiecesOfLevels);
  json["is_served"] = true;
  input.sections["timeline"] = embedded(json);
}

}  // namespace assay::report
