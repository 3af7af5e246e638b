#include "analysis/trace/trace_summary.hpp"

#include <fmt/format.h>

#include "analysis/trace/helper_threads.hpp"
#include "analysis/trace/repeats.hpp"
#include "analysis/trace/stored_summary.hpp"
#include "analysis/trace/trace_subject.hpp"
#include "run/range_loss.hpp"

namespace assay::analysis {

template <>
inline constexpr int kMembers<SummaryRow> = 9;
template <>
inline constexpr int kMembers<IdleGap> = 4;
template <>
inline constexpr int kMembers<IdleSummary::Gpu> = 2;
template <>
inline constexpr int kMembers<IdleSummary> = 2;

namespace {

using run::Work;
using run::WorkKind;

void add(SummaryRow& row, run::Time duration) {
  row.min_ns = row.count++ == row.untimed ? duration : std::min(row.min_ns, duration);
  row.max_ns = std::max(row.max_ns, duration);
  row.total_ns += duration;
}

void add(SummaryRow& row, const Work& work) {
  add(row, work.end - work.start);
  row.bytes += work.bytes;
  row.streams.insert(work.stream);
}

std::vector<SummaryRow> by_total_time(std::vector<SummaryRow> rows) {
  std::erase_if(rows, [](const SummaryRow& row) { return row.count == 0; });
  std::ranges::stable_sort(rows, std::greater(), &SummaryRow::total_ns);
  return rows;
}

void name_what_follows(const run::Scope& scope, std::vector<IdleGap>& gaps) {
  const run::Run& run = scope.run();
  if (gaps.empty()) return;
  for (const WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const Work& work) {
      for (IdleGap& gap : gaps) {
        if (work.start != gap.time.end || run.gpu_of(work.moment.pid, work.device) != gap.gpu)
          continue;
        gap.next_work = run.name_of(work);
        gap.next_range = scope.ranges().path_of(scope.range_at(work.moment, work.range));
      }
    });
  }
}

std::vector<SummaryRow> add_up_calls(const run::Scope& scope) {
  std::vector<SummaryRow> rows;
  for (const std::string& name : scope.run().call_names()) rows.push_back({name});
  scope.together().for_each_call([&](std::size_t, const run::Call& call) {
    add(rows[call.name], call.end - call.moment.time);
  });
  return by_total_time(std::move(rows));
}

std::vector<SummaryRow> add_up_kernels(const run::Scope& scope) {
  std::vector<SummaryRow> rows;
  for (const run::KernelName& kernel : scope.run().kernels())
    rows.push_back({kernel.name, kernel.mangled});
  LaunchWeights weights(scope.run());
  scope.together().for_each_work(WorkKind::kLaunch, [&](std::size_t, const Work& work) {
    SummaryRow& row = rows[work.kernel];
    const std::int64_t weight = weights.of(work);
    if (is_timed(scope.run(), work)) {
      add(row, work);
      row.count += weight - 1;
      row.total_ns += (weight - 1) * (work.end - work.start);
      return;
    }
    row.count += weight;
    row.untimed += weight;
    row.streams.insert(work.stream);
  });
  return by_total_time(std::move(rows));
}

std::vector<SummaryRow> add_up_copies(const run::Scope& scope) {
  std::map<std::string, SummaryRow> by_name;
  for (const WorkKind kind : {WorkKind::kCopy, WorkKind::kMemset, WorkKind::kGraph}) {
    scope.together().for_each_work(kind, [&](std::size_t, const Work& work) {
      add(by_name[scope.run().name_of(work)], work);
    });
  }
  run::SqlStatement moved =
      scope.run().database().query("SELECT kind, end_ns - start_ns, bytes FROM migrations");
  while (scope.is_whole() && moved.next()) {
    SummaryRow& row = by_name[fmt::format("migration {}", moved.text(0))];
    add(row, moved.integer(1));
    row.bytes += moved.integer(2);
  }
  std::vector<SummaryRow> rows;
  for (auto& [name, row] : by_name) rows.emplace_back(std::move(row)).name = name;
  return by_total_time(std::move(rows));
}

IdleSummary add_up_idle_time(const run::Scope& scope, IdleOver over) {
  constexpr std::size_t kGapsKept = 5;
  if (!scope.run().has_timeline()) return {};
  IdleSummary summary;
  std::vector<IdleGap>& longest = summary.longest_gaps;
  const auto length_of = [](const IdleGap& gap) { return gap.time.length(); };
  const auto spans = for_each_idle_gap(scope, over, [&](std::int64_t gpu, Interval gap) {
    summary.gpus[gpu].idle_ns += gap.length();
    if (longest.size() == kGapsKept && gap.length() <= length_of(longest.back())) return;
    longest.insert(std::ranges::upper_bound(longest, gap.length(), std::greater(), length_of),
                   {gpu, gap});
    longest.resize(std::min(longest.size(), kGapsKept));
  });
  for (const auto& [gpu, span_ns] : spans) summary.gpus[gpu].span_ns = span_ns;
  name_what_follows(scope, longest);
  return summary;
}

}  // namespace

std::vector<std::string> summary_doubts(const run::Scope& scope) {
  std::vector<std::string> doubts = run::with_range_doubts(all_doubts(scope), scope);
  UntimedLaunches(scope).add_warning(doubts);
  warn_of_helper_threads(scope, doubts);
  if (const std::int64_t repeats = repeats_left_out({scope, {}}); repeats > 0) {
    doubts.push_back(
        describe_repeats(repeats) +
        "; totals are estimates, which give each the time of the one that was profiled");
  }
  return doubts;
}

std::vector<SummaryRow> summarise_calls(const run::Scope& scope) {
  return stored_answer(scope, "calls", [&] { return add_up_calls(scope); });
}

std::vector<SummaryRow> summarise_kernels(const run::Scope& scope) {
  return stored_answer(scope, "kernels", [&] { return add_up_kernels(scope); });
}

std::vector<SummaryRow> summarise_copies(const run::Scope& scope) {
  return stored_answer(scope, "copies", [&] { return add_up_copies(scope); });
}

IdleSummary summarise_idle_time(const run::Scope& scope, IdleOver over) {
  return stored_answer(scope, over == IdleOver::kWork ? "idle" : "idle over ranges",
                       [&] { return add_up_idle_time(scope, over); });
}

std::vector<Work> work_of_calls(const run::Run& run, run::CallSpan calls) {
  std::vector<Work> found;
  for (const WorkKind kind : run::kWorkKinds)
    run.for_each_work(kind, calls, [&](const Work& work) { found.push_back(work); });
  std::ranges::stable_sort(found, {},
                           [](const Work& work) { return std::pair(work.call_id, work.start); });
  return found;
}

void for_each_event(const run::Scope& scope,
                    const std::function<void(const run::Call&, const std::vector<Work>&)>& visit) {
  constexpr std::int64_t kCallsAtOnce = 1024;
  run::CallSpan loaded;
  std::vector<Work> work;
  scope.together().for_each_call([&](std::size_t, const run::Call& call) {
    if (call.id > loaded.last) {
      loaded = {call.id, call.id + kCallsAtOnce};
      work = work_of_calls(scope.run(), loaded);
    }
    const auto its = std::ranges::equal_range(work, call.id, {}, &Work::call_id);
    visit(call, {its.begin(), its.end()});
  });
}

}  // namespace assay::analysis
