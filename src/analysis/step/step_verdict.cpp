#include "analysis/step/step_verdict.hpp"

#include "analysis/communication/communication.hpp"
#include "analysis/trace/stored_summary.hpp"
#include "base/progress.hpp"
#include "base/search_near.hpp"
#include "base/text.hpp"

namespace assay::analysis {

template <>
inline constexpr int kMembers<structure::Place> = 2;
template <>
inline constexpr int kMembers<Site> = 2;
template <>
inline constexpr int kMembers<Step> = 3;
template <>
inline constexpr int kMembers<Steps> = 3;
template <>
inline constexpr int kMembers<IdleRow> = 5;
template <>
inline constexpr int kMembers<StepFinding> = 13;
template <>
inline constexpr int kMembers<StepVerdict> = 11;

namespace {

bool names_communication(std::string_view name) {
  return std::ranges::any_of(
      base::split("nccl* gloo:* c10d* _c10d* record_param_comms MPI_* *@NCCL *@MPI *@NVSHMEM"),
      [&](std::string_view glob) { return base::matches_glob(glob, name); });
}

// Returns how much of the windows, which are in order and apart, some kernel runs in.
run::Time computing_time(const Activity& activity, const std::vector<Interval>& windows) {
  run::Time total = 0;
  run::Time counted_until = INT64_MIN;
  auto window = windows.begin();
  for (const Activity::Work& work : activity.work) {
    const Interval added = {std::max(work.time.start, counted_until), work.time.end};
    if ((!work.is_launch() && work.kind() != run::WorkKind::kGraph) || added.end <= added.start)
      continue;
    counted_until = added.end;
    while (window != windows.end() && window->end <= added.start) ++window;
    for (auto over = window; over != windows.end() && over->start < added.end; ++over)
      total += std::min(added.end, over->end) - std::max(added.start, over->start);
  }
  return total;
}

class StepJudge {
 public:
  StepJudge(const run::Scope& scope, const Sites& sites)
      : scope_(scope),
        sites_(sites),
        ranges_(scope.run().ranges_with_helpers()),
        index_(ranges_.ranges, run::Threads::kOwnAndHelpers),
        paths_(ranges_),
        findings_(scope.run(), sites,
                  [this](const run::Moment& moment) { return path_at(moment); }) {
    for (const run::Label& label : ranges_.labels())
      communicating_labels_.push_back(names_communication(label.text()));
    for (const run::OperatorKind& kind : sites.operators().kinds())
      communicating_operators_.push_back(names_communication(kind.name));
  }

  StepVerdict judge(Activities& activities) && {
    verdict_.steps = choose_steps(scope_, activities);
    verdict_.has_sites = sites_.has_any();
    std::map<run::Pid, run::Tid> owners;
    for (const Step& step : verdict_.steps.all) {
      activities[step.pid].pid = step.pid;
      if (step.range != run::kNoRange) owners[step.pid] = ranges_.ranges[step.range].tid;
    }
    for (const auto& [pid, activity] : activities) {
      const std::vector<Interval> windows = verdict_.steps.time_of(pid);
      add_work(activity, windows);
      findings_.add_steps(activity, windows);
      add_idle_time(activity, windows, owners[pid]);
    }
    list_rows();
    verdict_.findings = findings_.ranked(verdict_.wall_ns);
    if (activities.size() > 1) {
      const Communication found = communication_of(scope_);
      if (found.straggler) verdict_.straggler = found.participants[*found.straggler].name();
    }
    return std::move(verdict_);
  }

 private:
  [[nodiscard]] std::string_view path_at(const run::Moment& moment) const {
    return paths_.text(paths_.number_of(index_.innermost(moment)));
  }

  void add_work(const Activity& activity, const std::vector<Interval>& windows) {
    for (const Interval window : windows) verdict_.wall_ns += window.length();
    verdict_.computing_ns += computing_time(activity, windows);
    Windows steps(windows);
    Windows steps_of_calls(windows);
    for (const Activity::Work& work : activity.work) {
      const Activity::Call* call =
          work.call == Activity::kNoCall ? nullptr : &activity.calls[work.call];
      if (steps.hold(work.time.start)) {
        work_by_range_[call == nullptr ? "" : path_at(activity.moment_of(*call))] +=
            work.time.length();
        continue;
      }
      verdict_.gpu_ns_aside += work.time.length();
      if (call != nullptr && steps_of_calls.hold(call->time.start))
        verdict_.gpu_ns_late += work.time.length();
    }
  }

  // `owner` is the thread of the steps' ranges, or 0.
  void add_idle_time(const Activity& activity, const std::vector<Interval>& windows,
                     run::Tid owner) {
    std::vector<run::Time> edges;
    for (const run::Range& range : ranges_.ranges) {
      if (range.pid == activity.pid && !windows.empty())
        edges.insert(edges.end(), {range.start, range.end});
    }
    std::ranges::sort(edges);
    std::size_t edge = 0;
    for_each_idle_piece(scope_.run(), activity, sites_, windows, [&](IdlePiece piece) {
      if (piece.tid == 0) piece.tid = owner;
      const run::Time end = piece.time.end;
      for (; piece.time.start < end; piece.time.start = piece.time.end) {
        edge = base::partition_point_near(edges, edge,
                                          [&](run::Time time) { return time <= piece.time.start; });
        piece.time.end = edge == edges.size() ? end : std::min(edges[edge], end);
        add_piece(activity, piece, owner);
      }
    });
  }

  void add_piece(const Activity& activity, IdlePiece piece, run::Tid owner) {
    run::RangeNumber range = index_.innermost({activity.pid, piece.tid, piece.time.start});
    if (range == run::kNoRange) range = index_.innermost({activity.pid, owner, piece.time.start});
    if (piece.cause == IdleCause::kHostWork && communicates(activity, piece, range))
      piece.cause = IdleCause::kCommunication;
    const std::size_t path = paths_.number_of(range);
    Row& row = rows_[{piece.cause, path}];
    row.ns += piece.time.length();
    findings_.locate(activity, piece, row.where);
    findings_.add_idle(activity, piece, paths_.text(path));
  }

  [[nodiscard]] bool communicates(const Activity& activity, const IdlePiece& piece,
                                  run::RangeNumber range) const {
    if (range != run::kNoRange && communicating_labels_[ranges_.ranges[range].label]) return true;
    const run::Operators& operators = sites_.operators();
    const run::Time middle = piece.time.start + piece.time.length() / 2;
    if (const run::OperatorNumber number = operators.innermost({activity.pid, piece.tid, middle});
        number != run::kNoOperator && communicating_operators_[operators.all()[number].kind])
      return true;
    const std::vector<run::PathId> seen = sites_.seen_during(activity.pid, piece.tid, piece.time);
    return 2 * std::ranges::count_if(seen,
                                     [&](run::PathId path) {
                                       return sites_.passes_through(path, "libmpi*") ||
                                              sites_.passes_through(path, "distributed_c10d.py");
                                     }) >
           std::ssize(seen);
  }

  void list_rows() {
    verdict_.gpu_busy_ns = verdict_.wall_ns;
    for (const auto& [key, row] : rows_) {
      const std::vector<Sites::Share> shares = row.where.lines(sites_, row.ns);
      const Sites::Share main = shares.empty() ? Sites::Share() : shares.front();
      verdict_.idle.push_back({key.first, row.ns, paths_.text(key.second), main.site, main.weight});
      verdict_.gpu_busy_ns -= row.ns;
    }
    std::ranges::stable_sort(verdict_.idle, std::greater(), &IdleRow::ns);
    for (const auto& [path, time] : work_by_range_.all())
      verdict_.work_by_range.emplace_back(path, time);
    std::ranges::stable_sort(verdict_.work_by_range, std::greater(),
                             [](const auto& row) { return row.second; });
  }

  struct Row {
    run::Time ns = 0;
    Whereabouts where;
  };

  const run::Scope& scope_;
  const Sites& sites_;
  const run::RangeList& ranges_;
  run::RangeIndex index_;
  RangePaths paths_;
  FindingGatherer findings_;
  std::vector<bool> communicating_labels_;
  std::vector<bool> communicating_operators_;  // by kind
  std::map<std::pair<IdleCause, std::size_t>, Row> rows_;
  TimeByRange work_by_range_;
  StepVerdict verdict_;
};

// Fills `activities` if they are empty and the verdict is not stored.
std::optional<StepVerdict> judge_with(Activities& activities, const run::Scope& scope,
                                      const Sites& sites) {
  const run::Run& run = scope.run();
  if (run.is_profile() || run.is_merged() || !run.has_timeline()) return std::nullopt;
  std::optional<StepVerdict> verdict =
      stored_answer(scope, "steps", [&]() -> std::optional<StepVerdict> {
        const base::Task task("Judging the steps");
        if (activities.empty()) activities = activities_of(run);
        if (activities.empty()) return std::nullopt;
        return StepJudge(scope, sites).judge(activities);
      });
  if (verdict && verdict->steps.all.empty())
    base::fail("{}: damaged: its summary has no steps", run.name());
  if (verdict && !scope.is_whole()) verdict->steps.name = scope.path();
  return verdict;
}

}  // namespace

run::Time StepVerdict::idle_ns(IdleCause cause) const {
  run::Time total = 0;
  for (const IdleRow& row : idle) total += row.cause == cause ? row.ns : 0;
  return total;
}

std::optional<StepVerdict> judge_steps(const run::Scope& scope, const Sites& sites) {
  Activities activities;
  return judge_with(activities, scope, sites);
}

void judge_steps_and_their_range(const run::Scope& whole) {
  const Sites sites(whole.run());
  Activities activities;
  const std::optional<StepVerdict> verdict = judge_with(activities, whole, sites);
  if (verdict && verdict->steps.source == StepSource::kFoundRange)
    judge_with(activities, {whole.shared_run(), verdict->steps.name, whole.threads()}, sites);
}

}  // namespace assay::analysis
