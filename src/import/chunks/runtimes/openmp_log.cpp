#include "import/chunks/runtimes/openmp_log.hpp"

#include "run/parallel/runtimes.hpp"

namespace assay::importer {
namespace {

using chunk::OpenMpEvent;
using chunk::OpenMpKind;

constexpr run::Time kNotEnded = std::numeric_limits<run::Time>::max();

// The numbers are those of OpenMP's specification. A form that does not wait has a higher bit set.
std::string_view construct_of(const OpenMpEvent& event) {
  const auto among = [](std::size_t number, std::initializer_list<std::string_view> names) {
    return *std::next(names.begin(), number < names.size() ? static_cast<int>(number) : 0);
  };
  switch (event.kind) {
    case OpenMpKind::kRegionBegins:
      return among(event.detail, {"parallel", "teams"});
    case OpenMpKind::kWaitBegins:
      return among(event.detail - 4U, {"barrier", "taskwait", "taskgroup", "reduction"});
    case OpenMpKind::kLockBegins:
      return among(event.detail - 4U, {"lock", "critical", "atomic", "ordered"});
    case OpenMpKind::kTargetBegins:
      return among(event.detail % 8 - 1U,
                   {"target", "target enter data", "target exit data", "target update"});
    case OpenMpKind::kTransferBegins:
      return among(event.detail % 16U, {"map", "allocate", "copy to device", "copy from device",
                                        "release", "associate", "disassociate"});
    default:
      return event.kind == OpenMpKind::kTaskBegins ? "task" : "kernel";
  }
}

}  // namespace

class OpenMpLog::Reader {
 public:
  Reader(OpenMpLog& log, Notes& notes, PathNamer* namer, const structure::Contexts& paths)
      : log_(log), notes_(notes), ranges_(notes.ranges.ranges), namer_(namer), paths_(paths) {}

  void read(const OpenMpEvent& event, run::Time time) {
    std::vector<Open>& stack = stacks_[event.tid];
    switch (event.kind) {
      case OpenMpKind::kJoins:
        join(event, time);
        break;
      case OpenMpKind::kRegionEnds:
        end_region(event.value, time);
        break;
      case OpenMpKind::kWaitEnds:
        if (!stack.empty() && stack.back().is_wait) close_innermost(stack, time);
        break;
      case OpenMpKind::kEnds:
        if (!stack.empty()) close_innermost(stack, time);
        resume_wait(stack, time);
        break;
      default:
        open(event, time, stack);
    }
  }

  // A thread that runs many tasks within a barrier also waits very briefly between each two.
  void finish() {
    std::erase_if(ranges_, [](const run::Range& range) { return range.end < range.start; });
  }

 private:
  struct Open {
    std::size_t range;
    bool is_wait = false;
    bool is_resumed = false;
  };
  struct Region {
    std::size_t range;
    bool is_outermost;
    std::vector<run::Tid> workers;
  };

  run::PathId path_of(PathNamer::Stack stack) {
    return namer_ == nullptr ? structure::kRoot : namer_->of_range(stack);
  }

  // A construct that the program wrote is named by its line, or else by its function.
  std::uint32_t label_of(const OpenMpEvent& event, run::PathId path) {
    const bool has_place = event.kind == OpenMpKind::kRegionBegins ||
                           event.kind == OpenMpKind::kTargetBegins ||
                           event.kind == OpenMpKind::kTaskBegins;
    if (event.kind == OpenMpKind::kTaskBegins) path = path_of({event.origin});
    if (!has_place) path = structure::kRoot;
    const auto [known, is_new] = labels_.try_emplace({event.kind, event.detail, path});
    if (!is_new) return known->second;
    std::string name(construct_of(event));
    if (path != structure::kRoot) {
      const std::string& line = paths_.frame(path).name;
      const std::string& function = paths_.frame(paths_.parent(path)).name;
      if (!line.empty() || !function.empty()) name += line.empty() ? " in " + function : " " + line;
    }
    return known->second = notes_.ranges.label_number(name, run::kOpenMpDomain);
  }

  void open(const OpenMpEvent& event, run::Time time, std::vector<Open>& stack) {
    const bool is_worker = log_.teams_.at(event.tid, time) != nullptr;
    if (event.kind == OpenMpKind::kRegionBegins) {
      const bool is_outermost = !is_worker && open_regions_[event.tid] == 0;
      ++open_regions_[event.tid];
      regions_[event.value] = {ranges_.size(), is_outermost};
      if (is_outermost) log_.openers_[event.tid].outermost.push_back({time, kNotEnded, 1});
    }
    // A thread that runs a task is not waiting.
    if (event.kind == OpenMpKind::kTaskBegins && !stack.empty() && stack.back().is_wait)
      close(stack.back(), time);
    stack.push_back({ranges_.size(), event.kind == OpenMpKind::kWaitBegins ||
                                         event.kind == OpenMpKind::kLockBegins});
    const run::PathId path = path_of(log_.placed(event.path, event.tid, time));
    ranges_.push_back({.start = time,
                       .end = kNotEnded,
                       .pid = notes_.process.pid,
                       .tid = event.tid,
                       .label = label_of(event, path),
                       .is_closed = false,
                       .path = path});
    if (event.kind == OpenMpKind::kTransferBegins && event.value > 0)
      notes_.sizes.push_back({{event.tid, time}, static_cast<std::int64_t>(event.value)});
  }

  void close(const Open& open, run::Time time) {
    constexpr run::Time kShortestResumedWait = 2000;
    run::Range& range = ranges_[open.range];
    if (std::exchange(range.is_closed, true)) return;
    range.end =
        open.is_resumed && time - range.start < kShortestResumedWait ? range.start - 1 : time;
  }

  void close_innermost(std::vector<Open>& stack, run::Time time) {
    close(stack.back(), time);
    stack.pop_back();
  }

  void resume_wait(std::vector<Open>& stack, run::Time time) {
    if (stack.empty() || !stack.back().is_wait || !ranges_[stack.back().range].is_closed) return;
    run::Range rest = ranges_[stack.back().range];
    rest.start = time;
    rest.end = kNotEnded;
    rest.is_closed = false;
    stack.back() = {ranges_.size(), true, true};
    ranges_.push_back(rest);
  }

  void join(const OpenMpEvent& event, run::Time time) {
    const auto found = regions_.find(event.value);
    if (found == regions_.end()) return;
    Region& region = found->second;
    const run::Range& range = ranges_[region.range];
    if (event.tid != range.tid) {
      region.workers.push_back(event.tid);
      log_.teams_.of(event.tid).push_back(
          {time, kNotEnded, {range.pid, range.tid, range.start}, range.path});
    } else if (region.is_outermost) {
      Opener& opener = log_.openers_[range.tid];
      constexpr std::uint32_t kMostThreads = 1U << 16;
      const std::uint32_t threads = std::clamp(event.origin, 1U, kMostThreads);
      opener.outermost.back().threads = threads;
      opener.most_threads = std::max(opener.most_threads, threads);
    }
  }

  // A worker reports the end of the region's last barrier only when it is next woken.
  void end_region(std::uint64_t id, run::Time time) {
    const auto ended = regions_.extract(id);
    if (!ended) return;
    const Region& region = ended.mapped();
    const run::Range range = ranges_[region.range];
    const auto close_within = [&](run::Tid tid) {
      std::vector<Open>& stack = stacks_[tid];
      while (!stack.empty() && stack.back().range >= region.range) close_innermost(stack, time);
    };
    close_within(range.tid);
    --open_regions_[range.tid];
    if (region.is_outermost) log_.openers_[range.tid].outermost.back().end = time;
    // A worker of an inner team may have joined another by now.
    for (const run::Tid worker : region.workers) {
      std::vector<run::Teams::Membership>& all = log_.teams_.of(worker);
      auto own = all.rbegin();
      while (own->opened.time != range.start || own->opened.tid != range.tid) ++own;
      own->end = own == all.rbegin() ? time : std::prev(own)->start;
      if (own == all.rbegin()) close_within(worker);
    }
  }

  OpenMpLog& log_;
  Notes& notes_;
  std::vector<run::Range>& ranges_;
  PathNamer* namer_;
  const structure::Contexts& paths_;
  std::unordered_map<run::Tid, std::vector<Open>> stacks_;
  std::unordered_map<run::Tid, int> open_regions_;
  std::unordered_map<std::uint64_t, Region> regions_;
  std::map<std::tuple<OpenMpKind, std::uint16_t, run::PathId>, std::uint32_t> labels_;
};

OpenMpLog::OpenMpLog(const ChunkFile& file, Notes& notes, std::int64_t origin, PathNamer* namer,
                     const structure::Contexts& paths) {
  if (!notes.runtimes.uses(chunk::Runtime::kOpenMp)) return;
  Reader reader(*this, notes, namer, paths);
  file.for_each_in_order<OpenMpEvent>(
      chunk::Type::kOpenMpEvents, [](const OpenMpEvent& event) { return event.time; },
      [&](const OpenMpEvent& event) {
        notes.last_time = std::max(notes.last_time, since(origin, event.time));
        reader.read(event, since(origin, event.time));
      });
  reader.finish();
}

std::int64_t OpenMpLog::idle_workers(run::Tid tid, run::Time time) const {
  const auto found = openers_.find(tid);
  if (found == openers_.end()) return 0;
  const auto& [regions, most_threads] = found->second;
  const auto later = std::ranges::upper_bound(regions, time, {}, &Opener::Region::start);
  return most_threads - (later == regions.begin() || later[-1].end <= time ? 1 : later[-1].threads);
}

}  // namespace assay::importer
