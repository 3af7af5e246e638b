// Binds recording, runs and their scopes to Python.
#include "api/internal.hpp"
#include "api/run_internal.hpp"
#include "export/export.hpp"
#include "python/calling.hpp"
#include "record/options.hpp"
#include "report/run/profile.hpp"
#include "report/run/trace.hpp"
#include "report/tree/tree_request.hpp"
#include "run/user_query.hpp"

namespace assay::python {
namespace {

namespace fs = std::filesystem;
using report::TreeRequest;
using Names = std::vector<std::string>;

Run open_run(const fs::path& path, int exit_status) { return Run(path, exit_status); }

std::unique_lock<std::mutex> lock(const Scope& scope) {
  return std::unique_lock(Internals::of(scope).shared->mutex);
}

template <class Work>
auto answer(const Scope& scope, bool allows_doubts, const Work& work) {
  return Internals::of(scope).answer(allows_doubts ? Needs::kNothing : Needs::kEveryCall, work);
}

Run trace(const RecordingPlan& plan) { return Internals::recorded(plan); }

Run profile(RecordingPlan plan, const ProfileOptions& options) {
  add_counters(plan, options);
  return Internals::recorded(plan);
}

// Python's own conversions decide what fits the option, as for any other argument.
void set_recording_option(RecordingPlan& plan, const std::string& name, nb::handle value) {
  const bool fits = std::visit([&](auto* field) { return nb::try_cast(value, *field); },
                               record::recording_option(name).field(plan.request));
  if (!fits)
    throw nb::type_error(fmt::format("{} cannot be {}", name, nb::repr(value).c_str()).c_str());
}

Scope range_of(const Run& run, const std::string& path, bool any_thread, bool helper_threads,
               bool is_stated) {
  if (any_thread) return run.range(path, Threads::kAny);
  if (!is_stated) return run.range(path);
  return run.range(path, helper_threads ? Threads::kOwnAndHelpers : Threads::kOwn);
}

std::vector<Work> work_of(const Run& run, std::int64_t id, std::uint32_t pid, std::int64_t start_ns,
                          std::int64_t end_ns) {
  return run.work_of({.id = id, .pid = pid, .start_ns = start_ns, .end_ns = end_ns});
}

std::optional<Call> call_of(const Run& run, std::int64_t call_id) {
  return run.call_of({.call_id = call_id});
}

// Unlike Run::sql, this keeps the order of the columns.
std::tuple<Names, std::vector<std::vector<run::Value>>> sql(const Run& run,
                                                            const std::string& text) {
  const auto held = lock(run);
  run::UserQuery query(Internals::of<Scope>(run).subject.run(), text);
  std::vector<std::vector<run::Value>> rows;
  for (std::vector<run::Value> row; query.next(row);) rows.push_back(row);
  return {query.columns(), std::move(rows)};
}

std::string summary_of(const Scope& scope) {
  const auto held = lock(scope);
  const analysis::TraceSubject& subject = Internals::of(scope).subject;
  subject.require_no_kernel_filter("summary");
  return gathered([&](const report::Sink& sink) {
    report::write_trace(subject.scope(), {}, {}, report::kRowsShown, sink);
  });
}

Document metrics_of(const Scope& scope, const Names& wanted, bool allows_doubts) {
  return answer(scope, allows_doubts, [&] {
    return Document{report::render_metrics(Internals::of(scope).subject, wanted, {.json = true})};
  });
}

Document triage(const Scope& scope, const std::string& binary, bool disassembles,
                bool allows_doubts) {
  const TriageReport found = scope.triage({binary, disassembles, allows_doubts});
  return {found.json, found.text};
}

Document communication_of(const Scope& scope, bool allows_doubts) {
  const CommunicationReport found = scope.communication(allows_doubts);
  return {found.json, found.text};
}

// A node, its depth, and its value in each column.
using TreeRow = std::tuple<TreeNode, std::size_t, std::map<std::string, double>>;

// Returns the tree's rows, its text and its doubts.
std::tuple<std::vector<TreeRow>, std::string, Names> tree_of(const Scope& scope,
                                                             const TreeRequest& request,
                                                             bool allows_doubts) {
  return answer(scope, true, [&]() -> std::tuple<std::vector<TreeRow>, std::string, Names> {
    const auto& inner = Internals::of(scope);
    inner.subject.require_no_kernel_filter("tree");
    analysis::TreeShape shape = shape_for(request, true);
    shape.nests_helpers = analysis::TreeShape::for_claims(inner.subject.scope()).nests_helpers;
    const analysis::CallTree tree = tree_for(request, inner.subject.scope(), shape);
    if (!allows_doubts) inner.require_sound(tree);
    const Names doubts = doubts_about_all(tree, inner.subject.scope(), inner.shared->exit_status);
    const analysis::TreeView view = analysis::view_of(tree, view_for(request));
    const report::TreeLayout layout = layout_for(request, tree, true);
    std::vector<TreeRow> rows;
    for (const auto& [row, depth] : visible_rows(view, layout)) {
      std::map<std::string, double> columns;
      for (const auto& [name, formula] : layout.columns)
        columns[name] = formula_at(view, row, formula);
      rows.emplace_back(public_node(view, row), depth, std::move(columns));
    }
    return {std::move(rows),
            tree_text(view, layout_for(request, tree, false), {}) + report::warnings(doubts, {}) +
                report::warnings(view.notes, {}),
            doubts};
  });
}

Document diff(const Scope& old, const Scope& now, bool wants_tree, std::optional<double> margin) {
  return document_of(old.diff(now, {wants_tree, margin}));
}

void export_to(const Scope& scope, const fs::path& output, const std::string& format,
               const std::string& from, const std::string& to, const std::string& ranks,
               const std::string& metric, bool allows_doubts) {
  answer(scope, allows_doubts, [&] {
    const analysis::TraceSubject& subject = Internals::of(scope).subject;
    subject.require_no_kernel_filter("export");
    report::export_run(subject.scope(), {output, format, from, to, ranks, metric});
  });
}

void bind_options(nb::module_& module) {
  using Environment = std::map<std::string, std::string>;
  nb::class_<RecordingPlan>(module, "RecordingPlan")
      .def(nb::init<>())
      .def_rw("output", &RecordingPlan::output)
      .def_rw("exit_status", &RecordingPlan::exit_status)
      .def("launch",
           [](RecordingPlan& plan, const Names& command, const fs::path& folder,
              const Environment& environment) {
             plan.request.launch = {command, folder, {environment.begin(), environment.end()}};
           })
      .def("set", set_recording_option);
  nb::class_<ProfileOptions>(module, "ProfileOptions")
      .def(nb::init<>())
      .def_rw("metrics", &ProfileOptions::metrics)
      .def_rw("kernels", &ProfileOptions::kernels)
      .def_rw("include", &ProfileOptions::include)
      .def_rw("exclude", &ProfileOptions::exclude)
      .def_rw("skip", &ProfileOptions::skip)
      .def_rw("count", &ProfileOptions::count)
      .def_rw("distinct", &ProfileOptions::distinct)
      .def_rw("flush_caches", &ProfileOptions::flush_caches)
      .def_rw("helper_threads", &ProfileOptions::helper_threads)
      .def_rw("repeats", &ProfileOptions::repeats);
  nb::class_<TreeRequest>(module, "TreeRequest")
      .def(nb::init<>())
      .def_rw("rank", &TreeRequest::rank)
      .def_rw("bottom_up", &TreeRequest::bottom_up)
      .def_rw("flat", &TreeRequest::flat)
      .def_rw("hot_path", &TreeRequest::hot_path)
      .def_rw("folds", &TreeRequest::folds)
      .def_rw("metric", &TreeRequest::metric)
      .def_rw("columns", &TreeRequest::columns)
      .def_rw("detail", &TreeRequest::detail)
      .def_rw("hidden", &TreeRequest::hidden)
      .def_rw("collapsed", &TreeRequest::collapsed)
      .def_rw("focus", &TreeRequest::focus);
}

}  // namespace

void bind_runs(nb::module_& module) {
  bind_options(module);
  module.def("open_run", slow(open_run))
      .def("trace", slow(trace))
      .def("profile", slow(profile))
      .def("listen_to_nvtx", &Recorder::listen_to_nvtx);

  nb::class_<Scope>(module, "Scope")
      .def("description", quick(&Scope::description))
      .def("instances", slow(&Scope::instances))
      .def("together", slow(&Scope::together))
      .def("kernel", slow(&Scope::kernel))
      .def("ranges", slow(&Scope::ranges))
      .def("calls", slow(&Scope::calls))
      .def("launches", slow(&Scope::launches))
      .def("copies", slow(&Scope::copies))
      .def("columns", columns_of)
      .def("total", slow(&Scope::total))
      .def("metric", slow(&Scope::metric))
      .def("tree_value", slow(&Scope::tree_value))
      .def("check_metrics", slow(&Scope::check_metrics))
      .def("check_tree", slow(&Scope::check_tree))
      .def("check_quantity", slow(&Scope::check_quantity))
      .def("check_call_count", slow(&Scope::check_call_count))
      .def("check_operator_count", slow(&Scope::check_operator_count))
      .def("check_operator_ns", slow(&Scope::check_operator_ns))
      .def("check_calls", slow(&Scope::check_calls))
      .def("check_kernels", slow(&Scope::check_kernels))
      .def("summary", slow(summary_of))
      .def("metrics", slow(metrics_of))
      .def("triage", slow(triage))
      .def("communication", slow(communication_of))
      .def("tree", slow(tree_of))
      .def("export", slow(export_to))
      .def("diff", slow(diff));

  nb::class_<Run, Scope>(module, "Run")
      .def("provenance", quick(&Run::provenance))
      .def("losses", quick(&Run::losses))
      .def("notes", quick(&Run::notes))
      .def("is_cached", &Run::is_cached)
      .def("range", slow(range_of))
      .def("work_of", slow(work_of))
      .def("call_of", slow(call_of))
      .def("sql", slow(sql))
      .def("binary", slow(&Run::binary))
      .def("save", slow(&Run::save));

  // A Recorder's methods stay on the calling thread, whose CUDA context is the one to record.
  nb::class_<Recorder>(module, "Recorder")
      .def(
          "__init__",
          [](Recorder* self, bool all_calls, bool migrations) {
            new (self) Recorder({all_calls, migrations});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("stop", &Recorder::stop, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace assay::python
