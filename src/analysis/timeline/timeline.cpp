#include "analysis/timeline/timeline.hpp"

#include <cmath>
#include <set>

#include "analysis/timeline/derived_spans.hpp"
#include "analysis/trace/trace_subject.hpp"
#include "analysis/trace/trace_summary.hpp"
#include "base/page_faults.hpp"
#include "base/text.hpp"

namespace assay::analysis {
namespace {

using run::Span;
using run::SpanKind;
using run::SpanNumber;

run::Time parse_time(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits = {
      {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 1}}};
  const auto& [unit, scale] =
      *std::ranges::find_if(kUnits, [&](const auto& entry) { return text.ends_with(entry.first); });
  const auto amount = base::parse_amount(base::trim(text.substr(0, text.size() - unit.size())));
  if (!amount || *amount * scale > 9e18)
    base::fail("'{}' is not a time, such as 1.5s or 200ms", text);
  return std::llround(*amount * scale);
}

std::vector<Timeline::Rank> select_ranks(const run::Run& run, std::string_view wanted) {
  if (!run.is_merged()) {
    if (!wanted.empty())
      base::fail("{}: has no ranks; `assay merge` makes a run that does", run.name());
    return {std::nullopt};
  }
  const std::vector<std::int64_t> all = run::ranks_of(run);
  if (wanted.empty()) return {all.begin(), all.end()};
  std::set<Timeline::Rank> chosen;
  for (const std::string_view item : base::split(wanted, ',')) {
    std::string_view rest = item;
    const auto first = base::parse_integer(base::trim(base::take_until(rest, '-')));
    const auto last = base::contains(item, "-") ? base::parse_integer(base::trim(rest)) : first;
    if (!first || !last) base::fail("'{}' is not a list of ranks, such as 0,4-7", wanted);
    const auto begin = std::ranges::lower_bound(all, *first);
    const auto end = std::ranges::upper_bound(all, *last);
    if (begin >= end) base::fail<base::NotFound>("{}: holds no rank {}", run.name(), item);
    chosen.insert(begin, end);
  }
  if (chosen.empty()) base::fail("'{}' names no rank", wanted);
  return {chosen.begin(), chosen.end()};
}

// Adds the lanes for spans of one kind and thread, which are in order.
void pack(const std::vector<Span>& spans, const std::vector<SpanNumber>& numbers, Lane::Role role,
          std::vector<Lane>& lanes) {
  const Span& first = spans[numbers.front()];
  const Lane empty = {first.kind, first.pid, first.lane, {}, role};
  const std::size_t base = lanes.size();
  std::vector<std::vector<run::Time>> open_ends;
  for (const SpanNumber number : numbers) {
    const Span& span = spans[number];
    std::size_t lane = 0;
    for (; lane < open_ends.size(); ++lane) {
      std::vector<run::Time>& ends = open_ends[lane];
      // A sample's length is an estimate, so it ends where the next begins.
      while (!ends.empty() && (ends.back() <= span.start || empty.has_samples())) ends.pop_back();
      if (ends.empty() || ends.back() >= span.end) break;
    }
    if (lane == open_ends.size()) {
      open_ends.emplace_back();
      lanes.push_back(empty);
      if (lane == 0) base::reserve_in_huge_pages(lanes.back().members, numbers.size());
    }
    lanes[base + lane].members.push_back(
        {number, static_cast<std::uint32_t>(open_ends[lane].size())});
    open_ends[lane].push_back(span.end);
  }
}

SpanKind kind_measuring(std::string_view metric) {
  if (metric == kCpuTime) return SpanKind::kCpuSample;
  if (metric == kRealTime) return SpanKind::kRealSample;
  if (metric == kGpuTime) return SpanKind::kGpuWork;
  if (metric == "call_ns") return SpanKind::kCall;
  base::fail("'{}' is not known by time; cpu_ns, real_ns, call_ns and gpu_ns are", metric);
}

}  // namespace

TimelineSelection TimelineSelection::parse(std::string_view from, std::string_view to,
                                           std::string ranks) {
  TimelineSelection selection = {.ranks = std::move(ranks)};
  if (!from.empty()) selection.time.start = parse_time(from);
  if (!to.empty()) selection.time.end = parse_time(to);
  if (selection.time.start >= selection.time.end)
    base::fail("the time from {} to {} is empty", from, to);
  return selection;
}

Timeline::Timeline(run::Scope scope, TimelineSelection selection, const TreeShape& shape)
    : scope_(std::move(scope)),
      selection_(std::move(selection)),
      tree_(call_tree_of(scope_, shape, &spans_)),
      ranks_(select_ranks(scope_.run(), selection_.ranks)) {
  const run::Database& database = scope_.run().database();
  for (run::SqlStatement row = database.query("SELECT pid, name FROM processes"); row.next();)
    processes_[static_cast<run::Pid>(row.integer(0))] = row.text(1);
  for (run::SqlStatement row = database.query("SELECT pid, tid, name FROM threads"); row.next();)
    threads_[{row.integer(0), row.integer(1)}] = row.text(2);
  if (!shape.is_to_read || scope_.run().is_merged() || scope_.run().is_profile()) return;
  first_projected_ = spans_.size();
  add_projected_ranges(scope_, tree_.contexts, spans_);
  first_operator_ = spans_.size();
  add_operator_spans(scope_, tree_.contexts, spans_);
}

std::vector<Lane> Timeline::lanes_of(const std::vector<Span>& spans) const {
  const Interval time = selection_.time;
  std::map<std::tuple<run::Pid, bool, std::uint32_t, SpanKind, Lane::Role>, std::vector<SpanNumber>>
      groups;
  auto group = groups.end();
  for (SpanNumber number = 0; number < spans.size(); ++number) {
    const Span& span = spans[number];
    Lane::Role role = number < first_projected_ ? Lane::Role::kRecorded : Lane::Role::kProjected;
    if (number >= first_operator_) role = Lane::Role::kOperators;
    const bool is_of_stream = span.kind == SpanKind::kGpuWork || role == Lane::Role::kProjected;
    if (span.end < std::max(time.start, span.start) || span.start > time.end) continue;
    const std::tuple key(span.pid, is_of_stream, span.lane, span.kind, role);
    if (group == groups.end() || group->first != key) group = groups.try_emplace(key).first;
    group->second.push_back(number);
  }
  std::vector<Lane> lanes;
  const auto comes_first = [&](SpanNumber a, SpanNumber b) {
    return std::tie(spans[a].start, spans[b].end) < std::tie(spans[b].start, spans[a].end);
  };
  for (auto& [key, numbers] : groups) {
    if (!std::ranges::is_sorted(numbers, comes_first))
      std::ranges::stable_sort(numbers, comes_first);
    pack(spans, numbers, std::get<Lane::Role>(key), lanes);
  }
  return lanes;
}

void Timeline::with_part(Rank rank, const std::function<void(const Part&)>& use) const {
  std::vector<Span> own = rank ? run::spans_of_rank(scope_.run(), *rank) : std::vector<Span>();
  if (!tree_.stored_nodes.empty()) {
    for (Span& span : own) span.node = tree_.stored_nodes[span.node];
  }
  const std::vector<Span>& spans = rank ? own : spans_;
  use({rank, spans, lanes_of(spans)});
}

std::vector<Interval> Timeline::idle_gaps(const Part& part, std::optional<Interval> step) const {
  if (!scope_.is_whole()) {
    auto by_gpu = idle_times(scope_, IdleOver::kRanges);
    if (by_gpu.size() == 1) return std::move(by_gpu.begin()->second.gaps);
  }
  std::vector<Interval> busy;
  base::reserve_in_huge_pages(busy, part.spans.size());
  for (const Span& span : part.spans) {
    if (span.kind == SpanKind::kGpuWork) busy.push_back({span.start, span.end});
  }
  busy = united(std::move(busy));
  if (step && !busy.empty()) {
    if (step->start < busy.front().start) busy.insert(busy.begin(), {step->start, step->start});
    if (step->end > busy.back().end) busy.push_back({step->end, step->end});
  }
  std::vector<Interval> gaps;
  base::reserve_in_huge_pages(gaps, busy.size());
  for (std::size_t at = 1; at < busy.size(); ++at)
    gaps.push_back({busy[at - 1].end, busy[at].start});
  return gaps;
}

std::vector<std::string> Timeline::doubts() const {
  return scope_.run().is_profile() ? summary_doubts(scope_) : doubts_about_all(tree_, scope_);
}

std::string Timeline::process_name(Rank rank, run::Pid pid) const {
  if (rank) return fmt::format("rank {}", *rank);
  const auto known = processes_.find(pid);
  return fmt::format("{} ({})",
                     known == processes_.end() || known->second.empty() ? "process" : known->second,
                     pid);
}

std::string Timeline::lane_name(const Lane& lane) const {
  if (lane.is_of_stream()) return fmt::format("stream {}", lane.number);
  const auto known = threads_.find({lane.pid, lane.number});
  if (known != threads_.end()) return fmt::format("{} ({})", known->second, lane.number);
  return fmt::format("thread {}", lane.number);
}

const std::string& Timeline::name_of(const Span& span) const {
  return tree_.contexts.frame(without_detail(tree_.contexts, span.node)).name;
}

Column Timeline::values_of(const std::string& metric) const {
  const auto found = tree_.exclusive.find(metric);
  if (found == tree_.exclusive.end()) {
    std::vector<std::string> names;
    for (const auto& [name, column] : tree_.exclusive) names.push_back(name);
    base::fail("{}: has no metric '{}'{}", scope_.run().name(), metric,
               base::suggest(metric, names));
  }
  if (selection_.has_all_time() && selection_.ranks.empty()) return found->second;
  Column values;
  for (const Rank rank : ranks_) {
    if (selection_.has_all_time()) {
      for (const run::SparseColumn& column : run::values_of_rank(scope_.run(), rank.value_or(0))) {
        if (column.metric != metric) continue;
        for (const auto& [node, value] : column.values) add_at(values, node, value);
      }
      continue;
    }
    const SpanKind kind = kind_measuring(metric);
    with_part(rank, [&](const Part& part) {
      for (const Span& span : part.spans) {
        const run::Time within =
            std::min(span.end, selection_.time.end) - std::max(span.start, selection_.time.start);
        if (span.kind == kind && within > 0) add_at(values, span.node, within);
      }
    });
  }
  return values;
}

NodeId without_detail(const structure::Contexts& contexts, NodeId node) {
  while (contexts.frame(node).is_detail()) node = contexts.parent(node);
  return node;
}

}  // namespace assay::analysis
