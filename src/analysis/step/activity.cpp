#include "analysis/step/activity.hpp"

#include "base/page_faults.hpp"
#include "base/search_near.hpp"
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

std::map<std::int64_t, CallKind> blocking_calls(const run::Run& run) {
  constexpr std::int64_t kLeastPageableBytes = 16 << 10;
  std::map<std::int64_t, CallKind> kinds;
  for (run::SqlStatement row =
           run.database().query("SELECT call_id, reason FROM " + run.synchronisations());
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

// A call that is kept, with its place among those of its process.
struct CallPlace {
  std::uint32_t id;
  std::uint32_t place;
};

void link_work_to_calls(Activity& activity, const std::vector<CallPlace>& places) {
  std::size_t at = 0;
  for (Activity::Work& work : activity.work) {
    at = base::partition_point_near(places, at,
                                    [&](const CallPlace& call) { return call.id < work.call; });
    const bool is_known = at < places.size() && places[at].id == work.call &&
                          places[at].place < activity.calls.size();
    work.call = is_known ? places[at].place : Activity::kNoCall;
    if (is_known) ++activity.calls[work.call].work_count;
  }
}

// Returns the kind of the calls of each name, or nothing for chatter.
std::vector<std::optional<CallKind>> kinds_by_name(const run::Run& run) {
  std::vector<std::optional<CallKind>> kinds;
  for (std::size_t name = 0; name < run.call_names().size(); ++name) {
    CallKind kind = run.has_role(name, run::Role::kLaunches) ? CallKind::kLaunch : CallKind::kOther;
    if (run.call_names()[name].ends_with("GraphLaunch")) kind = CallKind::kGraphLaunch;
    if (run::mpi::is_call(run.call_names()[name])) kind = CallKind::kCommunication;
    kinds.push_back(run.has_role(name, run::Role::kChatter) ? std::nullopt : std::optional(kind));
  }
  return kinds;
}

// Returns the threads that start work. Until the calls are read, a piece of work holds the id of
// its call.
std::set<std::pair<run::Pid, run::Tid>> gather_gpu_work(const run::Run& run,
                                                        std::map<run::Pid, Activity>& activities) {
  std::set<std::pair<run::Pid, run::Tid>> feeding;
  for (const run::WorkKind kind : run::kWorkKinds) {
    run.for_each_work(kind, std::nullopt, [&](const run::Work& work) {
      if (work.direction == "host_to_host") return;
      if (work.call_id != 0) feeding.insert({work.moment.pid, work.moment.tid});
      std::vector<Activity::Work>& all = activities[work.moment.pid].work;
      if (all.empty() && activities.size() == 1)
        base::reserve_in_huge_pages(all, known_work_count(run));
      all.push_back({{work.start, work.end},
                     kind == run::WorkKind::kLaunch ? work.shape_id : work.bytes,
                     static_cast<std::uint32_t>(work.call_id),
                     static_cast<std::uint32_t>(work.kernel),
                     work.stream,
                     kind,
                     !work.direction.empty() && base::contains(work.direction, "host")});
    });
  }
  return feeding;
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
  const std::set<std::pair<run::Pid, run::Tid>> feeding = gather_gpu_work(run, activities);
  const std::map<std::int64_t, CallKind> blocking = blocking_calls(run);
  auto next_blocking = blocking.begin();
  const std::vector<std::optional<CallKind>> kinds = kinds_by_name(run);
  std::vector<CallPlace> places;
  base::reserve_in_huge_pages(places, known_call_count(run));
  if (activities.size() == 1)
    base::reserve_in_huge_pages(activities.begin()->second.calls, known_call_count(run));
  run.for_each_call(std::nullopt, [&](const run::Call& call) {
    const auto& [pid, tid, start] = call.moment;
    const std::optional<CallKind> usual = kinds[call.name];
    if (!usual || !feeding.contains({pid, tid})) return;
    while (next_blocking != blocking.end() && next_blocking->first < call.id) ++next_blocking;
    const bool blocks = next_blocking != blocking.end() && next_blocking->first == call.id;
    const CallKind kind = blocks ? next_blocking->second : *usual;
    std::vector<Activity::Call>& calls = activities[pid].calls;
    // Two processes may have had the same pid, and a damaged file may have any order.
    if (!calls.empty() && start < calls.back().time.start) return;
    if (call.id <= UINT32_MAX)
      places.push_back(
          {static_cast<std::uint32_t>(call.id), static_cast<std::uint32_t>(calls.size())});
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
    const auto start_of = [](const Activity::Work& work) { return work.time.start; };
    if (!std::ranges::is_sorted(activity.work, {}, start_of))
      std::ranges::stable_sort(activity.work, {}, start_of);
  }
  return activities;
}

}  // namespace assay::analysis
