#include "analysis/communication/communication.hpp"

#include "analysis/communication/straggler.hpp"
#include "analysis/trace/gpu_time.hpp"
#include "base/text.hpp"
#include "run/ranks.hpp"

namespace assay::analysis {
namespace {

using run::Collective;

// The times at which a GPU computed.
class ComputeTime {
 public:
  explicit ComputeTime(std::vector<Interval> kernels) : busy_(united(std::move(kernels))) {
    for (const Interval part : busy_) sums_.push_back(sums_.back() + part.length());
  }

  [[nodiscard]] run::Time exposed_in(Interval span) const {
    return span.length() - (until(span.end) - until(span.start));
  }

 private:
  [[nodiscard]] run::Time until(run::Time time) const {
    const auto begun = std::ranges::upper_bound(busy_, time, {}, &Interval::start) - busy_.begin();
    return begun == 0 ? 0 : sums_[begun] - std::max<run::Time>(busy_[begun - 1].end - time, 0);
  }

  std::vector<Interval> busy_;
  std::vector<run::Time> sums_ = {0};
};

Collective collective_at(const run::SqlStatement& row) {
  return {std::string(row.text(0)), std::string(row.text(1)), row.maybe_integer(2),
          row.maybe_integer(3), std::string(row.text(4))};
}

class CommunicationFinder {
 public:
  explicit CommunicationFinder(const run::Scope& scope)
      : scope_(scope.together()), run_(scope.run()) {}

  Communication find() && {
    if (run_.is_merged()) {
      add_merged_ranks();
    } else {
      read_descriptions();
      add_processes();
    }
    for (auto& [key, row] : rows_) result_.collectives.push_back(row);
    std::ranges::stable_sort(result_.collectives, std::greater(), &CollectiveRow::total_ns);
    find_straggler(kernels_, result_);
    return std::move(result_);
  }

 private:
  using RowKey = std::tuple<std::string, std::string, std::optional<std::int64_t>,
                            std::optional<std::int64_t>, std::string, bool>;

  CollectiveRow& row_for(const Collective& any, bool has_kernels = true) {
    const RowKey key = {any.kind, any.type, any.bytes, any.ranks, any.group, has_kernels};
    return rows_.try_emplace(key, CollectiveRow{any, 0, has_kernels}).first->second;
  }

  void read_descriptions() {
    if (!run_.fact(run::kCollectivesKey)) return;
    run::SqlStatement row = run_.database().query(
        "SELECT kind, type, bytes, ranks, group_name, launch_id, pid, tid, called_ns "
        "FROM collective_rows");
    while (row.next()) {
      if (!row.is_null(5)) {
        described_[row.integer(5)] = collective_at(row);
        continue;
      }
      const run::Moment moment = {static_cast<run::Pid>(row.integer(6)),
                                  static_cast<run::Tid>(row.integer(7)), row.integer(8)};
      scope_.for_each_instance_at(moment,
                                  [&](std::size_t) { ++row_for(collective_at(row), false).count; });
    }
  }

  struct Found {
    std::vector<Interval> compute;
    std::vector<CollectiveKernel> kernels;
    std::vector<CollectiveKernel> without_call;  // their place in the order is not known
  };

  void add_processes() {
    std::vector<bool> communicates;
    for (const run::KernelName& kernel : run_.kernels())
      communicates.push_back(is_communication(kernel.mangled));
    if (std::ranges::count(communicates, true) == 0) return;
    std::map<run::Pid, std::optional<std::int64_t>> ranks;
    for (auto row = run_.database().query("SELECT pid, rank FROM processes"); row.next();)
      ranks[static_cast<run::Pid>(row.integer(0))] = row.maybe_integer(1);
    std::map<std::tuple<std::optional<std::int64_t>, run::Pid, std::uint32_t>, Found> gpus;
    run_.for_each_work(run::WorkKind::kLaunch, std::nullopt, [&](const run::Work& work) {
      Found& found = gpus[{ranks[work.moment.pid], work.moment.pid, work.device}];
      if (!communicates[work.kernel]) {
        found.compute.push_back({work.start, work.end});
        return;
      }
      if (work.call_id == 0 && !scope_.is_whole()) return;
      scope_.for_each_instance_at(work.moment, [&](std::size_t) {
        const auto [entry, is_new] = described_.try_emplace(work.id);
        if (is_new) entry->second = run::collective_of_kernel(run_.kernels()[work.kernel].name);
        (work.call_id == 0 ? found.without_call : found.kernels)
            .push_back({&entry->second, work.start, work.end});
      });
    });
    for (auto& [key, found] : gpus) {
      const auto& [rank, pid, device] = key;
      add_participant({rank, pid, device}, std::move(found));
    }
  }

  // A merged run keeps only the names and the times of its kernels.
  void add_merged_ranks() {
    const structure::Contexts paths = run::read_paths(run_);
    std::map<structure::FrameId, const Collective*> named;
    for (structure::FrameId id = 0; id < paths.frames().size(); ++id) {
      const structure::Frame& frame = paths.frames()[id];
      if (frame.kind == structure::FrameKind::kKernel && is_communication(frame.name))
        named[id] = &(described_[id] = run::collective_of_kernel(frame.name));
    }
    if (named.empty()) return;
    for (const std::int64_t rank : run::ranks_of(run_)) {
      Found found;
      for (const run::Span& span : run::spans_of_rank(run_, rank)) {
        if (span.kind != run::SpanKind::kGpuWork ||
            paths.frame(span.node).kind != structure::FrameKind::kKernel)
          continue;
        if (const auto kernel = named.find(paths.frame_id(span.node)); kernel != named.end()) {
          (span.cause == run::kNoSpan ? found.without_call : found.kernels)
              .push_back({kernel->second, span.start, span.end});
        } else {
          found.compute.push_back({span.start, span.end});
        }
      }
      add_participant({rank}, std::move(found));
    }
  }

  void add_participant(Participant participant, Found found) {
    if (found.kernels.empty() && found.without_call.empty()) return;
    const ComputeTime compute(std::move(found.compute));
    std::vector<Interval> spans;
    for (const auto* list : {&found.kernels, &found.without_call}) {
      for (const CollectiveKernel& kernel : *list) {
        const Interval span = spans.emplace_back(Interval{kernel.start, kernel.end});
        CollectiveRow& row = row_for(*kernel.collective);
        ++row.count;
        row.total_ns += span.length();
        row.exposed_ns += compute.exposed_in(span);
      }
    }
    for (const Interval span : united(std::move(spans))) {
      participant.communication_ns += span.length();
      participant.exposed_ns += compute.exposed_in(span);
    }
    result_.communication_ns += participant.communication_ns;
    result_.exposed_ns += participant.exposed_ns;
    result_.participants.push_back(participant);
    kernels_.push_back(std::move(found.kernels));
  }

  run::Scope scope_;
  const run::Run& run_;
  std::map<std::int64_t, Collective> described_;  // by launch, or in a merged run by frame
  std::map<RowKey, CollectiveRow> rows_;
  std::vector<std::vector<CollectiveKernel>> kernels_;  // by participant
  Communication result_;
};

}  // namespace

std::optional<double> CollectiveRow::algorithm_bandwidth() const {
  if (!collective.bytes || total_ns <= 0) return std::nullopt;
  return 1e9 * static_cast<double>(*collective.bytes) * static_cast<double>(count) /
         static_cast<double>(total_ns);
}

// The view `collectives` in run/schema.cpp has the same factors.
std::optional<double> CollectiveRow::bus_bandwidth() const {
  const std::optional<double> algorithm = algorithm_bandwidth();
  const std::string& kind = collective.kind;
  if (base::has_item("broadcast reduce send recv send_recv", kind)) return algorithm;
  if (!algorithm || collective.ranks < 1 ||
      !base::has_item("all_reduce all_gather reduce_scatter all_to_all gather scatter", kind))
    return std::nullopt;
  const auto ranks = static_cast<double>(collective.ranks.value_or(1));
  return *algorithm * (kind == "all_reduce" ? 2 : 1) * (ranks - 1) / ranks;
}

std::string Participant::name() const {
  return rank ? fmt::format("rank {}", *rank)
              : fmt::format("process {} on GPU {}", pid, device.value_or(0));
}

Communication communication_of(const run::Scope& scope) {
  if (scope.run().is_profile() || !scope.run().has_timeline()) return {};
  return CommunicationFinder(scope).find();
}

}  // namespace assay::analysis
