#include "analysis/step/activity.hpp"

#include "base/text.hpp"
#include "run/mpi/calls.hpp"

namespace assay::analysis {
namespace {

template <class Item>
std::span<const Item> starting_in(const std::vector<Item>& items, Interval time) {
  const auto start_of = [](const Item& item) { return item.time.start; };
  return {std::ranges::lower_bound(items, time.start, {}, start_of),
          std::ranges::lower_bound(items, std::max(time.start, time.end), {}, start_of)};
}

std::unordered_map<std::int64_t, CallKind> blocking_calls(const run::Run& run) {
  constexpr std::int64_t kLeastPageableBytes = 16 << 10;
  std::unordered_map<std::int64_t, CallKind> kinds;
  for (run::SqlStatement row = run.database().query("SELECT call_id, reason FROM synchronisations");
       row.next();) {
    const bool manages_memory = base::has_item("allocation release mapping", row.text(1));
    kinds[row.integer(0)] = manages_memory ? CallKind::kAllocation : CallKind::kWait;
  }
  for (run::SqlStatement row = run.database().query(
           "SELECT call_id FROM copies WHERE 'pageable' IN (source_memory, target_memory) "
           "AND kind != 'host_to_host' AND bytes >= ?",
           kLeastPageableBytes);
       row.next();)
    kinds[row.integer(0)] = CallKind::kPageableCopy;
  return kinds;
}

// The place among its process's calls of each call that is kept, by id.
using CallPlaces = std::vector<std::pair<std::int64_t, std::uint32_t>>;

void link_work_to_calls(Activity& activity, const CallPlaces& places) {
  for (Activity::Work& work : activity.work) {
    const auto found =
        std::ranges::lower_bound(places, std::pair<std::int64_t, std::uint32_t>(work.call, 0));
    const bool is_known =
        found != places.end() && found->first == work.call && found->second < activity.calls.size();
    work.call = is_known ? found->second : Activity::kNoCall;
    if (is_known) ++activity.calls[work.call].work_count;
  }
}

}  // namespace

std::span<const Activity::Work> Activity::work_in(Interval time) const {
  return starting_in(work, time);
}

std::span<const Activity::Call> Activity::calls_in(Interval time) const {
  return starting_in(calls, time);
}

std::map<run::Pid, Activity> activities_of(const run::Run& run) {
  std::map<run::Pid, Activity> activities;
  std::set<std::pair<run::Pid, run::Tid>> feeding;
  // Until the calls are read, a piece of work holds the id of its call.
  for (const run::WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const run::Work& work) {
      if (work.direction == "host_to_host") return;
      if (work.call_id != 0) feeding.emplace(work.moment.pid, work.moment.tid);
      activities[work.moment.pid].work.push_back(
          {{work.start, work.end},
           kind == run::WorkKind::kLaunch ? work.shape_id : work.bytes,
           static_cast<std::uint32_t>(work.call_id),
           static_cast<std::uint32_t>(work.kernel),
           work.stream,
           kind,
           base::contains(work.direction, "host")});
    });
  }
  const std::unordered_map<std::int64_t, CallKind> blocking = blocking_calls(run);
  CallPlaces places;
  run.for_each_call(std::nullopt, [&](const run::Call& call) {
    const auto& [pid, tid, start] = call.moment;
    if (run.has_role(call.name, run::Role::kChatter) || !feeding.contains({pid, tid})) return;
    CallKind kind =
        run.has_role(call.name, run::Role::kLaunches) ? CallKind::kLaunch : CallKind::kOther;
    if (run.call_names()[call.name].ends_with("GraphLaunch")) kind = CallKind::kGraphLaunch;
    if (run::mpi::is_call(run.call_names()[call.name])) kind = CallKind::kCommunication;
    if (const auto found = blocking.find(call.id); found != blocking.end()) kind = found->second;
    std::vector<Activity::Call>& calls = activities[pid].calls;
    // Two processes may have had the same pid, and a damaged file may have any order.
    if (!calls.empty() && start < calls.back().time.start) return;
    places.emplace_back(call.id, calls.size());
    calls.push_back({{start, std::max(start, call.end)},
                     tid,
                     call.path,
                     static_cast<std::uint32_t>(call.name),
                     0,
                     kind});
  });
  for (auto& [pid, activity] : activities) {
    activity.pid = pid;
    link_work_to_calls(activity, places);
    std::ranges::stable_sort(activity.work, {},
                             [](const Activity::Work& work) { return work.time.start; });
  }
  return activities;
}

}  // namespace assay::analysis
