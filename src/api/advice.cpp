// Gives the results of `assay advise` their public form.
#include "report/check/advice.hpp"

#include "api/internal.hpp"
#include "binary/names.hpp"

namespace assay {
namespace {

AdviceReport::Kernel public_advice(const analysis::KernelAdvice& found) {
  const binary::Function& function = *found.function;
  AdviceReport::Kernel kernel = {binary::name_of(function.mangled), function.mangled,
                                 function.arch.name(),
                                 found.block_source == analysis::BlockSource::kAssumed};
  for (const analysis::Advice& advice : found.advice) {
    const analysis::SourceLine line = analysis::own_line_of(advice.place.source);
    kernel.advice.push_back(
        {std::string(advice.id), advice.message, line.file, line.line, advice.loop_depth});
  }
  for (const analysis::AccessSummary& access : found.accesses) {
    const bool has_cost = access.doubt == code::Doubt::kNone;
    kernel.accesses.push_back({access.offset, std::string(analysis::name_of(access.kind.space)),
                               std::string(analysis::name_of(access.kind.operation)),
                               has_cost ? std::optional(access.least.cost) : std::nullopt,
                               access.ideal(), doubt_text(access), access.line.file,
                               access.line.line});
  }
  return kernel;
}

}  // namespace

AdviceReport Binary::advise(const AdviseOptions& options) const {
  const auto lock = impl_->lock();
  analysis::AdviseOptions wanted = {{{}, options.dynamic_shared_bytes}};
  if (!options.block.empty()) wanted.given.block = analysis::block_shape(options.block);
  wanted.recorded = analysis::launches_if_run(impl_->program.name());
  const analysis::AdviceReport found = analysis::advise(
      impl_->program, program::Selection::parse(options.archs, options.kernels, options.exclude),
      wanted);
  AdviceReport result;
  result.text = report::advice_text(found, {}, {SIZE_MAX, found.kernels.size() == 1});
  result.json =
      report::gathered([&](const report::Sink& sink) { report::write_advice_json(found, sink); });
  for (const analysis::KernelAdvice& kernel : found.kernels)
    result.kernels.push_back(public_advice(kernel));
  return result;
}

}  // namespace assay
