#include "analysis/trace/unseen_operators.hpp"

#include <set>

#include "run/frameworks/omissions.hpp"

namespace assay::analysis {

std::optional<std::string> unprofiled_thread_in(const run::Scope& scope) {
  const run::Run& run = scope.run();
  if (run.fact("tool") != "kineto") return std::nullopt;
  std::set<std::pair<std::int64_t, std::int64_t>> profiled;
  for (run::SqlStatement row = run.database().query(
           "SELECT pid, tid FROM operator_rows UNION SELECT pid, tid FROM ranges");
       row.next();)
    profiled.emplace(row.integer(0), row.integer(1));
  std::optional<std::string> why;
  scope.together().for_each_call([&](std::size_t, const run::Call& call) {
    const bool uses_gpu = run.has_role(call.name, run::Role::kLaunches) ||
                          run.has_role(call.name, run::Role::kStartsOtherWork) ||
                          run.has_role(call.name, run::Role::kAllocates);
    if (why || !uses_gpu || profiled.contains({call.moment.pid, call.moment.tid})) return;
    why = fmt::format("{}: thread {} used the GPU, but the profiler was not active on it",
                      run.name(), call.moment.tid);
  });
  return why;
}

std::optional<std::string> unseen_operators_in(const TraceSubject& subject) {
  if (const auto filtered = run::first_omission(subject.run(), {run::Omission::kIdleCalls}))
    return fmt::format("{}: {}, and it may lack operators too", subject.run().name(), *filtered);
  if (!subject.run().fact(run::kAnnotatedOperatorsKey))
    return unprofiled_thread_in(subject.scope());
  return fmt::format(
      "{}: it has only the operators that ran within emit_nvtx; record with --operators",
      subject.run().name());
}

}  // namespace assay::analysis
