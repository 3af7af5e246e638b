#include "analysis/trace/memory_use.hpp"

#include "analysis/trace/stored_summary.hpp"
#include "base/error.hpp"
#include "run/writer.hpp"

namespace assay::analysis {
namespace {

using MemoryChange = MemoryCurve::Change;
using Curves = std::map<std::pair<run::Pid, std::uint32_t>, std::vector<MemoryChange>>;

// A release may not say how much it frees, so it frees what its address was given.
Curves cuda_curves(const run::Run& run) {
  Curves curves;
  std::map<std::pair<run::Pid, std::uint64_t>, std::pair<std::uint32_t, std::int64_t>> live;
  run::SqlStatement row = run.database().query(
      "SELECT a.pid, device, operation = 'release', address, bytes, time_ns, tid, path_id, "
      "start_ns, end_ns "
      "FROM allocations a LEFT JOIN call_rows c ON c.id = call_id "
      "WHERE memory IN ('device', 'managed', 'array') ORDER BY time_ns, a.id");
  while (row.next()) {
    const auto pid = static_cast<run::Pid>(row.integer(0));
    const auto address = static_cast<std::uint64_t>(row.integer(3));
    std::pair held(static_cast<std::uint32_t>(row.integer(1)), row.integer(4));
    if (row.integer(2) == 0) {
      live[{pid, address}] = held;
    } else if (const auto freed = live.extract({pid, address})) {
      held = {freed.mapped().first, -freed.mapped().second};
    } else {
      continue;
    }
    std::vector<MemoryChange>& changes = curves[{pid, held.first}];
    const run::Time earliest = changes.empty() ? INT64_MIN : changes.back().time;
    changes.push_back({std::max(earliest, row.maybe_integer(8).value_or(row.integer(5))),
                       (changes.empty() ? 0 : changes.back().level) + held.second, held.second,
                       address, static_cast<run::Tid>(row.integer(6)), run.path_at(row, 7),
                       row.integer(9)});
  }
  return curves;
}

Curves tensor_curves(const run::Run& run) {
  Curves curves;
  run::for_each_tensor(run, [&](run::Pid pid, const run::TensorRecord& tensor) {
    curves[{pid, tensor.device}].push_back({tensor.time, tensor.allocated_bytes, tensor.bytes,
                                            tensor.address, tensor.tid, tensor.path});
  });
  return curves;
}

Peak peak_during(const MemoryCurve& curve, Interval time) {
  const std::vector<MemoryChange>& changes = curve.changes;
  auto next = std::ranges::lower_bound(changes, time.start, {}, &MemoryChange::time);
  // The next change tells the level before it, even if a capture missed the earlier ones.
  const bool has_change =
      next != changes.end() && (next->time <= time.end || next == changes.begin());
  Peak peak = {&curve, has_change ? next->level - next->bytes : std::prev(next)->level, time.start,
               static_cast<std::size_t>(next - changes.begin())};
  for (; next != changes.end() && next->time <= time.end; ++next) {
    peak.has_changes = true;
    if (next->level > peak.bytes)
      peak = {&curve, next->level, next->time, static_cast<std::size_t>(next - changes.begin()) + 1,
              true};
  }
  return peak;
}

std::optional<std::string> first_unsized_call(const run::Run& run) {
  std::set<std::int64_t> sized;
  for (run::SqlStatement row =
           run.database().query("SELECT call_id FROM allocations WHERE call_id NOT NULL UNION "
                                "SELECT call_id FROM graph_nodes WHERE call_id NOT NULL");
       row.next();)
    sized.insert(row.integer(0));
  std::optional<std::string> doubt;
  run.for_each_call(std::nullopt, [&](const run::Call& call) {
    const bool may_allocate = run.has_role(call.name, run::Role::kAllocates) ||
                              run.has_role(call.name, run::Role::kUnknown);
    if (may_allocate && !doubt && call.result == 0 && !sized.contains(call.id))
      doubt = fmt::format("no size was recorded for a call of {}", run.call_names()[call.name]);
  });
  return doubt;
}

}  // namespace

std::string_view name_of(Pool pool) { return pool == Pool::kCuda ? "cuda" : "tensors"; }

std::vector<MemoryCurve> memory_curves(const run::Run& run, Pool pool) {
  std::vector<MemoryCurve> curves;
  for (auto& [owner, changes] : pool == Pool::kCuda ? cuda_curves(run) : tensor_curves(run))
    curves.push_back({pool, owner.first, owner.second, std::move(changes)});
  return curves;
}

std::optional<std::string> doubt_about_allocations(const run::Run& run) {
  if (run.fact("tool") != "assay" || run.fact(run::kCaptureKey) || run.fact(run::kBlockKey))
    return "only `assay trace` without --capture sees every allocation of a program";
  if (!run.losses().empty()) return "records were lost: " + run::describe(run.losses().front());
  return stored_answer(run, "unsized allocation", [&] { return first_unsized_call(run); });
}

std::optional<Peak> peak_of(const std::vector<MemoryCurve>& curves, const run::Scope& scope,
                            std::size_t instance) {
  std::optional<Peak> highest;
  const auto look = [&](const MemoryCurve& curve, Interval time) {
    if (const Peak peak = peak_during(curve, time); !highest || peak.bytes > highest->bytes)
      highest = peak;
  };
  for (const MemoryCurve& curve : curves) {
    if (scope.is_whole()) look(curve, {curve.changes.front().time, curve.changes.back().time});
    for (const run::RangeNumber number : scope.ranges_of(instance)) {
      const run::Range& range = scope.run().ranges().ranges[number];
      if (range.pid == curve.pid) look(curve, {range.start, range.end});
    }
  }
  return highest;
}

void tally_peaks(Pool pool, const TraceSubject& subject, const Tally& tally) {
  const run::Scope& scope = subject.scope();
  const run::Run& run = subject.run();
  if (pool == Pool::kTensors) {
    subject.require_recorded(run::kTensorsKey,
                             "they need PyTorch's own allocator, and `assay trace` or "
                             "torch.profiler's profile_memory=True");
  } else if (const auto doubt = doubt_about_allocations(run)) {
    base::fail("{}: {}", run.name(), *doubt);
  }
  const std::vector<MemoryCurve> curves = memory_curves(run, pool);
  // A process may have tensors that were not recorded, but no allocations that were not.
  scope.for_each_work(run::WorkKind::kLaunch, [&](std::size_t, const run::Work& work) {
    if (pool == Pool::kTensors &&
        std::ranges::count(curves, work.moment.pid, &MemoryCurve::pid) == 0)
      base::fail("process {} launched kernels, but the run has none of its tensors",
                 work.moment.pid);
  });
  for (std::size_t instance = 0; instance < scope.size(); ++instance) {
    const std::optional<Peak> peak = peak_of(curves, scope, instance);
    if (pool == Pool::kTensors && (!peak || (run.fact(run::kCaptureKey) && !peak->has_changes)))
      base::fail("no tensor was made or freed in {}, so its level is not known",
                 scope.describe(instance));
    if (!peak) continue;
    tally(instance, peak->bytes, [&] {
      return fmt::format(
          "at {:.3f} ms on device {}; `assay show --section memory` names the holders",
          static_cast<double>(peak->time) / 1e6, peak->curve->device);
    });
  }
}

std::vector<Holder> holders_at(const Peak& peak, const run::Scope& scope, const Sites& sites) {
  std::unordered_map<std::uint64_t, const MemoryChange*> live;
  for (const MemoryChange& change : std::span(peak.curve->changes).first(peak.changes_before)) {
    if (change.bytes > 0) live[change.address] = &change;
    if (change.bytes < 0) live.erase(change.address);
  }
  const run::Operators& operators = sites.operators();
  const run::RangeIndex index(scope.ranges().ranges, scope.threads());
  std::map<std::tuple<std::vector<Site>, std::string, std::string, bool>, Holder> by_origin;
  std::set<std::int64_t> autograd;
  for (run::SqlStatement row = scope.run().database().query(
           "SELECT tid FROM threads WHERE pid = ? AND name GLOB 'pt_autograd*'", peak.curve->pid);
       row.next();)
    autograd.insert(row.integer(0));
  std::int64_t known_bytes = 0;
  for (const auto& [address, change] : live) {
    const run::Moment moment = {peak.curve->pid, change->tid, change->time};
    run::OperatorNumber maker = operators.innermost(moment);
    // Operators get their results from aten::empty and its like, which say nothing.
    const auto only_allocates = [&](run::OperatorNumber number) {
      const std::string& name = operators.kind_of(number).name;
      return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
             name == "aten::resize_";
    };
    while (maker != run::kNoOperator && only_allocates(maker) &&
           operators.all()[maker].parent != run::kNoOperator)
      maker = operators.all()[maker].parent;
    Holder origin = {sites.lines_of(sites.path_of_call(moment, change->call_end, change->path)), "",
                     maker == run::kNoOperator ? "" : operators.kind_of(maker).name,
                     operators.backward_around(maker) != run::kNoOperator};
    origin.is_backward = origin.is_backward || autograd.contains(change->tid);
    if (origin.lines.empty()) origin.range = scope.ranges().path_of(index.innermost(moment));
    Holder& holder =
        by_origin
            .try_emplace({origin.lines, origin.range, origin.maker, origin.is_backward}, origin)
            .first->second;
    holder.bytes += change->bytes;
    ++holder.count;
    known_bytes += change->bytes;
  }
  std::vector<Holder> holders;
  holders.reserve(by_origin.size() + 1);
  for (auto& [origin, holder] : by_origin) holders.push_back(std::move(holder));
  if (peak.bytes != known_bytes)
    holders.push_back(
        {.maker = "(made while nothing was recorded)", .bytes = peak.bytes - known_bytes});
  std::ranges::stable_sort(holders, std::greater(), &Holder::bytes);
  return holders;
}

}  // namespace assay::analysis
