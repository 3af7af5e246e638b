// Each thread counts its own sequence. A backward operator names the thread of its forward one, but
// by a number that occurs nowhere else in the trace, so the thread is found by a vote.
#include "import/kineto/backward_links.hpp"

namespace assay::importer::kineto {
namespace {

using Votes = std::map<std::uint32_t, std::map<std::uint32_t, std::int64_t>>;

// An arrow's end belongs to the innermost of the operators that start there.
OperatorEvent* operator_at(Trace& trace, const std::optional<HostEvent>& end) {
  constexpr int kMostLookedAt = 64;
  if (!end) return nullptr;
  auto at = std::ranges::upper_bound(trace.operators, end->start, {}, &HostEvent::start);
  for (int count = 0; count < kMostLookedAt && at != trace.operators.begin(); ++count) {
    if ((--at)->start != end->start) break;
    if (at->thread == end->thread) return &*at;
  }
  return nullptr;
}

// An arrow is certain, so it outweighs any number of chance matches. It also links operators that
// have no sequence numbers, which then get numbers that autograd does not reach.
void vote_by_arrows(Trace& trace, Votes& votes) {
  constexpr std::int64_t kWeight = std::int64_t{1} << 32;
  constexpr std::uint32_t kSpare = 1U << 31;
  std::uint32_t made_up = kSpare;
  for (const auto& [id, flow] : trace.backward_flows) {
    OperatorEvent* forward = operator_at(trace, flow.forward);
    OperatorEvent* backward = operator_at(trace, flow.backward);
    if (forward == nullptr || backward == nullptr) continue;
    if (backward->sequence == 0 || backward->forward_thread == 0) {
      if (forward->sequence == 0) forward->sequence = ++made_up;
      backward->sequence = forward->sequence;
      backward->forward_thread = kSpare + forward->thread;
    }
    votes[backward->forward_thread][forward->thread] += kWeight;
  }
}

void vote_by_numbers(const Trace& trace, Votes& votes) {
  std::unordered_map<std::uint32_t, std::uint32_t> latest_threads;
  for (const OperatorEvent& entry : trace.operators) {
    if (entry.sequence == 0) continue;
    if (entry.forward_thread == 0) {
      latest_threads[entry.sequence] = entry.thread;
    } else if (const auto found = latest_threads.find(entry.sequence);
               found != latest_threads.end()) {
      ++votes[entry.forward_thread][found->second];
    }
  }
}

}  // namespace

void link_backward_operators(Trace& trace) {
  Votes votes;
  vote_by_arrows(trace, votes);
  vote_by_numbers(trace, votes);
  std::map<std::uint32_t, std::uint32_t> winners;
  for (const auto& [number, counts] : votes) {
    winners[number] =
        std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  }
  for (OperatorEvent& entry : trace.operators) {
    const auto winner = winners.find(entry.forward_thread);
    entry.link_thread = winner == winners.end() ? entry.thread : winner->second;
    if (entry.forward_thread != 0 && winner == winners.end()) entry.sequence = 0;
  }
}

}  // namespace assay::importer::kineto
