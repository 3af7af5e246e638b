#include "analysis/mpi/delays.hpp"

#include "base/apportion.hpp"

namespace assay::analysis::mpi {
namespace {

using structure::kRoot;
using structure::NodeId;

// Two ranks are also in step whenever one has just waited for the other.
void note_earlier_waits(std::vector<Wait>& one, std::vector<Wait>& other) {
  std::vector<Time> ends;
  for (const std::vector<Wait>* list : {&one, &other}) {
    for (const Wait& wait : *list) ends.push_back(wait.until);
  }
  std::ranges::sort(ends);
  for (std::vector<Wait>* list : {&one, &other}) {
    for (Wait& wait : *list) {
      const auto later = std::ranges::upper_bound(ends, wait.from);
      if (later != ends.begin()) wait.since = std::max(wait.since, later[-1]);
    }
  }
}

// Shares `amount` from the root down. The noise of sampling then cancels within each function that
// both ranks ran alike, where it would add up over that function's lines.
TimeByNode shared_by_excess(const structure::Contexts& contexts, const TimeByNode& excess,
                            Time amount) {
  struct Share {
    Time own = 0;
    Time inclusive = 0;
    Time allotted = 0;
    std::vector<NodeId> children;
  };
  std::map<NodeId, Share> shares;
  for (const auto& [node, time] : excess) shares[node].own = shares[node].inclusive = time;
  for (auto at = shares.rbegin(); at != shares.rend() && at->first != kRoot; ++at) {
    const NodeId node = at->first;
    const Time inclusive = at->second.inclusive;
    Share& parent = shares[contexts.parent(node)];
    parent.inclusive += inclusive;
    if (inclusive > 0) parent.children.push_back(node);
  }
  TimeByNode result;
  shares[kRoot].allotted = amount;
  for (const auto& [node, share] : shares) {
    std::vector<NodeId> takers = share.children;
    std::vector<double> weights;
    for (const NodeId child : takers)
      weights.push_back(static_cast<double>(shares[child].inclusive));
    if (share.own > 0) {
      takers.push_back(node);
      weights.push_back(static_cast<double>(share.own));
    }
    base::Apportioner(weights).split(share.allotted, [&, own = node](std::size_t at, Time part) {
      (takers[at] == own ? result[own] : shares[takers[at]].allotted) += part;
    });
  }
  return result;
}

}  // namespace

Delays::Delays(const Job& job, const Shelf<Wait>& waits, const structure::Contexts& contexts,
               Time period, const SpansOf& spans_of)
    : waits_(waits), contexts_(contexts) {
  for (const std::int64_t rank : job.ranks()) add_rank(rank, spans_of(rank), period);
  std::vector<std::int64_t> ranks;
  std::vector<double> weights;
  for (const auto& [rank, excess] : excesses_) {
    ranks.push_back(rank);
    weights.push_back(static_cast<double>(std::max<Time>(excess, 1)));
  }
  base::Apportioner(weights).split(all_waiting_,
                                   [&](std::size_t at, Time part) { shares_[ranks[at]] = part; });
}

void Delays::add_rank(std::int64_t rank, const std::vector<run::Span>& spans, Time period) {
  Shelf<Wait>::Lists own = waits_.of(rank);
  Shelf<Wait>::Lists caused = waits_.about(rank);
  const ThreadProfiles profiles(spans, own, period);
  for (auto& [peer, waits] : own) note_earlier_waits(waits, caused[peer]);
  for (auto& [peer, waits] : caused) {
    if (std::vector<Wait> none; !own.contains(peer)) note_earlier_waits(waits, none);
  }
  const auto shelve = [&](std::int64_t late, const TimeByNode& sum) {
    std::vector<Part> parts;
    for (const auto& [node, time] : sum) parts.push_back({node, time});
    differences_.put(rank, late, parts);
  };
  for (const auto& [late, waits] : own) {
    TimeByNode sum;
    for (const Wait& wait : waits) {
      all_waiting_ += wait.until - wait.from;
      excesses_[late] -= profiles.add(spans.at(wait.span).lane, wait.since, wait.from, -1, sum);
    }
    shelve(late, sum);
  }
  // All who wait in one collective see the same interval of the late rank.
  std::map<std::tuple<run::Tid, Time, Time>, std::int64_t> intervals;
  Time longest = 0;
  for (const auto& [waiter, waits] : caused) {
    for (const Wait& wait : waits) {
      ++intervals[{wait.late_thread, wait.since, wait.until}];
      if (wait.until - wait.from <= longest) continue;
      longest = wait.until - wait.from;
      late_calls_[rank] = profiles.call_from(wait.late_thread, wait.until);
    }
  }
  TimeByNode sum;
  for (const auto& [interval, count] : intervals) {
    const auto& [thread, since, until] = interval;
    excesses_[rank] += count * profiles.add(thread, since, until, count, sum);
  }
  shelve(rank, sum);
}

TimeByNode Delays::of(std::int64_t rank) const {
  const auto share = shares_.find(rank);
  if (share == shares_.end()) return {};
  TimeByNode excess;
  for (const auto& [runner, parts] : differences_.about(rank)) {
    for (const Part& part : parts) excess[part.node] += part.time;
  }
  TimeByNode result = shared_by_excess(contexts_, excess, share->second);
  // With too few samples to show any excess, all that is known is the call that came late.
  if (const auto call = late_calls_.find(rank); result.empty())
    result[call == late_calls_.end() ? kRoot : call->second] = share->second;
  return result;
}

}  // namespace assay::analysis::mpi
