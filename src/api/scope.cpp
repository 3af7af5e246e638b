#include "analysis/operators/operator_assertions.hpp"
#include "analysis/trace/metric_claim.hpp"
#include "analysis/trace/trace_quantities.hpp"
#include "api/run_internal.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace assay {
namespace {

std::vector<Work> work_in(const analysis::TraceSubject& subject, run::WorkKind kind) {
  std::vector<Work> found;
  for_each_listed_work(subject, kind, [&](const run::Work& work) {
    found.push_back(public_work(subject.run(), work));
  });
  return found;
}

}  // namespace

std::int64_t public_range_id(run::RangeNumber range) {
  return range == run::kNoRange ? 0 : std::int64_t{range} + 1;
}

void for_each_listed_call(const analysis::TraceSubject& subject,
                          const std::function<void(const run::Call&)>& visit) {
  subject.require_trace();
  subject.require_no_kernel_filter("calls");
  subject.scope().together().for_each_call(
      [&](std::size_t, const run::Call& call) { visit(call); });
}

void for_each_listed_work(const analysis::TraceSubject& subject, run::WorkKind kind,
                          const std::function<void(const run::Work&)>& visit) {
  if (kind == run::WorkKind::kCopy) {
    subject.require_trace();
    subject.require_no_kernel_filter("copies");
    require_account(subject, analysis::HarmlessGaps::for_kernels().without(
                                 {analysis::Gap::kSilentCopy, analysis::Gap::kSilentAsyncCopy}));
  }
  require_account(subject, analysis::HarmlessGaps::for_kernels());
  subject.with(subject.scope().together())
      .for_each_work(kind, [&](std::size_t, const run::Work& work) { visit(work); });
}

Result result_of(const analysis::Judgement& judgement) {
  return {judgement.passed, judgement.failed, judgement.explanation};
}

Call public_call(const run::Run& run, const run::Call& call) {
  return {call.id,          run.call_names()[call.name],
          call.moment.pid,  call.moment.tid,
          call.moment.time, call.end,
          call.result,      public_range_id(call.stored_range)};
}

Work public_work(const run::Run& run, const run::Work& work) {
  const run::Shape shape =
      work.kind == run::WorkKind::kLaunch ? run.shape(work.shape_id) : run::Shape();
  return {std::string(name_of(work.kind)),
          work.id,
          run.name_of(work),
          work.moment.pid,
          work.device,
          work.stream,
          work.start,
          work.end,
          work.bytes,
          shape.grid,
          shape.block,
          work.call_id,
          public_range_id(work.stored_range)};
}

void Scope::Impl::require(Needs needs) const {
  if (needs == Needs::kNothing) return;
  if (const auto doubt = analysis::exit_doubt(subject.run(), shared->exit_status))
    base::fail<CannotTell>("{}: {}", subject.run().name(), *doubt);
  if (needs == Needs::kEveryCall) require_account(subject, analysis::HarmlessGaps::for_calls());
}

Scope::Scope(Impl impl) : impl_(std::make_shared<const Impl>(std::move(impl))) {}

std::vector<Scope> Scope::instances() const {
  return impl_->answer(Needs::kEveryCall, [&] {
    std::vector<Scope> each;
    for (std::size_t index = 0; index < impl_->subject.scope().size(); ++index)
      each.push_back(Scope({impl_->shared, impl_->subject.instance(index)}));
    return each;
  });
}

Scope Scope::together() const {
  const std::scoped_lock lock(impl_->shared->mutex);
  return Scope({impl_->shared, impl_->subject.with(impl_->subject.scope().together())});
}

Scope Scope::kernel(const std::string& name) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    if (impl_->subject.has_kernel_filter()) base::fail("this scope names a kernel already");
    return Scope({impl_->shared,
                  {impl_->subject.scope(), {binary::NameFilter(name)}, impl_->subject.premises()}});
  });
}

std::vector<Range> Scope::ranges() const {
  return impl_->answer(Needs::kEveryCall, [&] {
    const run::Scope& scope = impl_->subject.scope();
    const run::RangeList& list = scope.run().ranges();
    std::vector<Range> found;
    for (std::size_t at = 0; at < (scope.is_whole() ? list.ranges.size() : scope.members().size());
         ++at) {
      const auto number =
          scope.is_whole() ? static_cast<run::RangeNumber>(at) : scope.members()[at];
      const run::Range& range = list.ranges[number];
      found.push_back({public_range_id(number), list.label_of(number).name,
                       list.label_of(number).domain, list.path_of(number),
                       public_range_id(range.parent), range.pid, range.tid, range.start,
                       range.end});
    }
    return found;
  });
}

std::vector<Call> Scope::calls() const {
  return impl_->answer(Needs::kEveryCall, [&] {
    std::vector<Call> found;
    for_each_listed_call(impl_->subject, [&](const run::Call& call) {
      found.push_back(public_call(impl_->subject.run(), call));
    });
    return found;
  });
}

std::vector<Work> Scope::launches() const {
  return impl_->answer(Needs::kEveryCall,
                       [&] { return work_in(impl_->subject, run::WorkKind::kLaunch); });
}

std::vector<Work> Scope::copies() const {
  return impl_->answer(Needs::kEveryCall,
                       [&] { return work_in(impl_->subject, run::WorkKind::kCopy); });
}

std::int64_t Scope::total(const std::string& quantity) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return analysis::totals_of(analysis::trace_quantity(quantity),
                               impl_->subject.with(impl_->subject.scope().together()))
        .front();
  });
}

double Scope::metric(const std::string& expression) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return analysis::evaluate_metric(run::Expression::parse(expression), impl_->subject);
  });
}

Result Scope::check_metrics(const std::string& claim) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return result_of(analysis::assert_metrics(analysis::MetricClaim::parse(claim))(impl_->subject));
  });
}

Result Scope::check_quantity(const std::string& name, const std::string& bound) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    const analysis::Bound allowed = analysis::Bound::parse(bound);
    return result_of((name == "instances"
                          ? analysis::assert_instances(allowed)
                          : analysis::assert_quantity(name, allowed))(impl_->subject));
  });
}

Result Scope::check_call_count(const std::string& glob, const std::string& bound) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return result_of(
        analysis::assert_call_count(glob, analysis::Bound::parse(bound))(impl_->subject));
  });
}

Result Scope::check_operator_count(const std::string& glob, const std::string& bound) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return result_of(
        analysis::assert_operator_count(glob, analysis::Bound::parse(bound))(impl_->subject));
  });
}

Result Scope::check_operator_ns(const std::string& glob, const std::string& bound) const {
  return impl_->answer(Needs::kEveryCall, [&] {
    return result_of(
        analysis::assert_operator_time(glob, analysis::Bound::parse(bound))(impl_->subject));
  });
}

Result Scope::check_calls(const std::vector<std::string>& names) const {
  return impl_->answer(Needs::kEveryCall,
                       [&] { return result_of(analysis::assert_calls(names)(impl_->subject)); });
}

Result Scope::check_kernels(const std::vector<std::string>& names) const {
  return impl_->answer(Needs::kEveryCall,
                       [&] { return result_of(analysis::assert_kernels(names)(impl_->subject)); });
}

std::string Scope::description() const {
  const run::Scope& scope = impl_->subject.scope();
  if (scope.is_whole()) return scope.run().name();
  return fmt::format("{} ({}) of {}", scope.path(),
                     base::counted(scope.members().size(), "instance"), scope.run().name());
}

}  // namespace assay
