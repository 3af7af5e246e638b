#include "analysis/trace/trace_subject.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/frameworks/omissions.hpp"
#include "run/writer.hpp"

namespace assay::analysis {

std::vector<bool> kernels_fitting(const run::Run& run, const binary::NameFilter& filter) {
  std::vector<bool> fits;
  for (const run::KernelName& kernel : run.kernels())
    fits.push_back(filter.accepts(kernel.mangled));
  return fits;
}

std::optional<std::string> exit_doubt(const run::Run& run, int expected_status) {
  const auto doubt = [&](std::string_view who, std::string_view status) {
    return fmt::format("{} exited with status {}, not {}, so it may have stopped short", who,
                       status, expected_status);
  };
  if (run.is_merged()) {
    run::SqlStatement row = run.database().query(
        "SELECT rank, exit_status FROM ranks WHERE exit_status <> ?", expected_status);
    if (!row.next()) return std::nullopt;
    return doubt(fmt::format("rank {}", row.integer(0)), row.text(1));
  }
  const std::optional<std::string> status = run.fact(run::kExitStatusKey);
  if (!status || status == std::to_string(expected_status)) return std::nullopt;
  return doubt("the program", *status);
}

std::vector<std::string> all_doubts(const run::Scope& scope) {
  std::vector<std::string> doubts = scope.doubts();
  if (const auto doubt = exit_doubt(scope.run(), 0)) doubts.push_back(*doubt);
  return doubts;
}

TraceSubject::TraceSubject(run::Scope scope, const std::vector<binary::NameFilter>& kernels,
                           Premises premises)
    : scope_(std::move(scope)), premises_(premises) {
  for (const binary::NameFilter& filter : kernels) {
    const std::vector<bool> fits = kernels_fitting(run(), filter);
    if (std::ranges::count(fits, true) == 0) {
      std::vector<std::string> names;
      for (const run::KernelName& kernel : run().kernels())
        names.push_back(binary::shorten(kernel.name));
      base::fail<base::NotFound>("{}: no kernel that ran matches '{}'{}", run().name(),
                                 filter.text(), base::suggest(filter.text(), names));
    }
    chosen_.resize(fits.size());
    for (std::size_t at = 0; at < fits.size(); ++at) chosen_[at] = chosen_[at] || fits[at];
  }
}

TraceSubject TraceSubject::with(run::Scope scope) const {
  TraceSubject other(std::move(scope), {}, premises_);
  other.chosen_ = chosen_;
  return other;
}

void TraceSubject::for_each_work(
    run::WorkKind kind, const std::function<void(std::size_t, const run::Work&)>& visit) const {
  if (has_kernel_filter() && kind != run::WorkKind::kLaunch) return;
  scope_.for_each_work(kind, [&](std::size_t instance, const run::Work& work) {
    if (!has_kernel_filter() || chosen_[work.kernel]) visit(instance, work);
  });
}

std::size_t TraceSubject::work_added_by(run::Threads threads) const {
  if (scope_.is_whole() || scope_.threads() != run::Threads::kOwn) return 0;
  const auto [known, is_new] = added_work_.try_emplace(threads);
  std::size_t& count = known->second;
  if (!is_new) return count;
  const run::Scope own = scope_.together();
  const auto count_unless_held = [&](std::size_t, const auto& item) {
    bool is_held = false;
    own.for_each_instance_at(item.moment, [&](std::size_t) { is_held = true; });
    count += is_held ? 0 : 1;
  };
  if (run().is_profile()) {
    own.with_threads(threads).for_each_work(run::WorkKind::kLaunch, count_unless_held);
  } else {
    own.with_threads(threads).for_each_call(count_unless_held);
  }
  return count;
}

void TraceSubject::require_trace() const {
  if (const auto omission = run::first_omission(run(), {run::Omission::kTimeline}))
    base::fail("{}: {}; this needs a trace", run().name(), *omission);
  if (run().is_profile())
    base::fail(
        "{}: is a profile, which holds only the launches that were profiled; this needs a trace",
        run().name());
}

std::optional<std::string> TraceSubject::silent_call(std::string_view calls_glob) const {
  std::optional<std::string> why;
  scope_.for_each_row("r.call_id", "silent_call_rows",
                      [&](std::size_t, const run::SqlStatement& row) {
                        if (why) return;
                        const std::optional<run::Call> call = run().call(row.integer(0));
                        if (call && !base::matches_glob(calls_glob, run().call_names()[call->name]))
                          return;
                        why = describe_silent_call(row.integer(0));
                      });
  return why;
}

std::string TraceSubject::describe_silent_call(std::int64_t id) const {
  return fmt::format("no GPU work was recorded for {}; it was lost, or there was none to do",
                     describe_call(id));
}

void TraceSubject::require_no_kernel_filter(std::string_view question) const {
  if (has_kernel_filter())
    base::fail("'{}' is not about kernels; ask it without naming one", question);
}

void TraceSubject::require_recorded(std::string_view key, std::string_view remedy) const {
  if (run().fact(key) != run::kRecorded)
    base::fail("{}: its {} were not recorded; {}", run().name(), key, remedy);
}

std::string TraceSubject::describe(const run::Call& call) const {
  return fmt::format(
      "{} at {:.3f} ms on thread {}{}", run().call_names()[call.name],
      static_cast<double>(call.moment.time) / 1e6, call.moment.tid,
      call.range == run::kNoRange ? "" : ", in " + run().ranges().path_of(call.range));
}

std::string TraceSubject::describe_call(std::int64_t id) const {
  const std::optional<run::Call> call = run().call(id);
  return call ? describe(*call) : "an unknown call";
}

std::string TraceSubject::describe(const run::Work& work) const {
  if (run().is_profile())
    return fmt::format("launch {} ({})", work.id, binary::shorten(run().name_of(work)));
  return fmt::format("{}{} on stream {}, from {}", binary::shorten(run().name_of(work)),
                     work.bytes == 0 ? "" : fmt::format(" of {} bytes", work.bytes), work.stream,
                     describe_call(work.call_id));
}

}  // namespace assay::analysis
