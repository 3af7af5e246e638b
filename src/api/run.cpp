#include "analysis/kernel/stored_code.hpp"
#include "analysis/summaries/summarise.hpp"
#include "analysis/trace/trace_summary.hpp"
#include "api/internal.hpp"
#include "api/run_internal.hpp"
#include "assay/recorder.hpp"
#include "import/open.hpp"
#include "record/in_process.hpp"
#include "record/options.hpp"
#include "record/trace.hpp"
#include "run/user_query.hpp"

namespace assay {
namespace {

RecordingPlan plan_for(const std::vector<std::string>& command, const TraceOptions& options) {
  RecordingPlan plan = {{.launch = {command,
                                    options.working_folder,
                                    {options.environment.begin(), options.environment.end()}}},
                        options.output,
                        options.exit_status};
  record::set_option(plan.request, "capture", options.capture);
  record::set_option(plan.request, "all_calls", options.all_calls);
  record::set_option(plan.request, "operators", options.operators);
  record::set_option(plan.request, "shapes", options.shapes);
  record::set_option(plan.request, "stacks", options.stacks);
  record::set_option(plan.request, "cpu", options.cpu);
  record::set_option(plan.request, "cpu_rate", options.cpu_rate);
  record::set_option(plan.request, "cpu_clock", options.cpu_clock);
  record::set_option(plan.request, "cpu_events", options.cpu_events);
  record::set_option(plan.request, "mpi", options.mpi);
  record::set_option(plan.request, "openmp", options.openmp);
  record::set_option(plan.request, "opencl", options.opencl);
  record::set_option(plan.request, "pc", options.pc);
  record::set_option(plan.request, "pc_period", options.pc_period);
  record::set_option(plan.request, "pc_mode", options.pc_mode);
  record::set_option(plan.request, "counters", options.counters);
  record::set_option(plan.request, "counter_rate", options.counter_rate);
  record::set_option(plan.request, "no_sources", options.no_sources);
  record::set_option(plan.request, "tool", options.tool);
  record::set_option(plan.request, "tool_options", options.tool_options);
  record::set_option(plan.request, "cache", options.cache);
  record::set_option(plan.request, "inputs", options.inputs);
  return plan;
}

}  // namespace

void add_counters(RecordingPlan& plan, const ProfileOptions& options) {
  record::ProfileOptions wanted = {.kernels = options.kernels,
                                   .included_ranges = options.include,
                                   .excluded_ranges = options.exclude,
                                   .skip = options.skip,
                                   .count = options.count,
                                   .repeats = std::max<std::size_t>(options.repeats, 1),
                                   .counts_helpers = options.helper_threads};
  wanted.choose(options.metrics, "");
  plan.request.profile = std::move(wanted);
  record::set_option(plan.request, "distinct", options.distinct);
  record::set_option(plan.request, "flush_caches", options.flush_caches);
}

Run Internals::recorded(const RecordingPlan& plan) {
  record::TraceRequest request = plan.request;
  if (!plan.output.empty()) request.finisher = analysis::summariser();
  record::TraceResult result = record::trace(request, plan.output);
  if (plan.request.uses_cache) result.notes.push_back(result.cache_note());
  return Run(Run::Source{result.run, plan.exit_status, result.notes, result.is_cached});
}

Run::Run(const Source& source)
    : Scope({std::make_shared<Impl::Shared>(),
             {run::Scope(source.run, "", run::Threads::kOwn), {}, {source.exit_status}}}) {
  impl_->shared->exit_status = source.exit_status;
  impl_->shared->notes = source.notes;
  impl_->shared->is_cached = source.is_cached;
}

Run::Run(const std::filesystem::path& path, int exit_status)
    : Run(Source{importer::open_run(path), exit_status}) {}

Run Run::trace(const std::vector<std::string>& command, const TraceOptions& options) {
  return Internals::recorded(plan_for(command, options));
}

Run Run::profile(const std::vector<std::string>& command, const ProfileOptions& options) {
  RecordingPlan plan = plan_for(command, options.recording);
  add_counters(plan, options);
  return Internals::recorded(plan);
}

Scope Run::range(const std::string& path, Threads threads) const {
  if (path.empty()) base::fail("the path of a range cannot be empty");
  const std::scoped_lock lock(impl_->shared->mutex);
  const run::Scope scope(impl_->subject.scope().shared_run(), path,
                         run::threads_chosen(threads == Threads::kAny, threads == Threads::kOwn));
  return Scope({impl_->shared, {scope, {}, {impl_->shared->exit_status}}});
}

Scope Run::range(const std::string& path) const {
  const Scope own = range(path, Threads::kOwn);
  const std::scoped_lock lock(impl_->shared->mutex);
  const analysis::Premises premises = {impl_->shared->exit_status, true};
  return Scope({impl_->shared, {own.impl_->subject.scope(), {}, premises}});
}

std::vector<Work> Run::work_of(const Call& call) const {
  const std::scoped_lock lock(impl_->shared->mutex);
  const run::Run& run = impl_->subject.run();
  for (const run::Loss& loss : run.losses()) {
    if (loss.could_touch(call.pid, call.start_ns, call.end_ns))
      base::fail<CannotTell>("{}: records were lost: {}", run.name(), run::describe(loss));
  }
  std::vector<Work> found;
  for (const run::Work& work : analysis::work_of_calls(run, {call.id, call.id}))
    found.push_back(public_work(run, work));
  return found;
}

std::optional<Call> Run::call_of(const Work& work) const {
  const std::scoped_lock lock(impl_->shared->mutex);
  const std::optional<run::Call> call = impl_->subject.run().call(work.call_id);
  return call ? std::optional(public_call(impl_->subject.run(), *call)) : std::nullopt;
}

std::vector<Run::Row> Run::sql(const std::string& query) const {
  const std::scoped_lock lock(impl_->shared->mutex);
  run::UserQuery statement(impl_->subject.run(), query);
  std::vector<Row> rows;
  for (std::vector<run::Value> values; statement.next(values);) {
    Row& row = rows.emplace_back();
    for (std::size_t at = 0; at < values.size(); ++at) row[statement.columns()[at]] = values[at];
  }
  return rows;
}

std::map<std::string, std::string> Run::provenance() const {
  const auto& facts = impl_->subject.run().provenance();
  return {facts.begin(), facts.end()};
}

std::vector<Loss> Run::losses() const {
  std::vector<Loss> found;
  for (const run::Loss& loss : impl_->subject.run().all_losses())
    found.push_back({loss.name, loss.count, loss.detail});
  return found;
}

Binary Run::binary() const {
  const std::scoped_lock lock(impl_->shared->mutex);
  const run::Run& run = impl_->subject.run();
  return Internals::binary_of(run.name(), analysis::cubins_of(run));
}

bool Run::is_cached() const { return impl_->shared->is_cached; }

std::vector<std::string> Run::notes() const { return impl_->shared->notes; }

void Run::save(const std::filesystem::path& path) const {
  const std::scoped_lock lock(impl_->shared->mutex);
  importer::require_replaceable(path);
  impl_->subject.run().database().save_as(path, analysis::summariser());
  importer::remove_stale_chunks(path);
}

struct Recorder::Impl : record::InProcessRecording {
  using InProcessRecording::InProcessRecording;
};

Recorder::Recorder(const RecorderOptions& options)
    : impl_(std::make_unique<Impl>(options.all_calls, options.migrations)) {}

Recorder::~Recorder() = default;

Run Recorder::stop() { return Run(Run::Source{impl_->stop()}); }

bool Recorder::listen_to_nvtx() noexcept {
  try {
    record::route_nvtx_to_collector();
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace assay
