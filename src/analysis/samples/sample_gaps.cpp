#include "analysis/samples/sample_gaps.hpp"

#include <map>
#include <set>

#include "binary/cubin.hpp"
#include "program/call_scope.hpp"

namespace assay::analysis {
namespace {

using GapsByName = std::map<std::string, SampleGap, std::less<>>;

bool calls_driver(const binary::Function* function) {
  return std::ranges::any_of(function->callees, binary::is_driver_service);
}

SampleGap gap_of(const program::CallScope& scope, const std::set<std::string_view>& sampled) {
  const auto callees = std::span(scope.functions).subspan(1);
  const auto is_sampled = [&](const auto* callee) { return sampled.contains(callee->mangled); };
  if ((!callees.empty() || !scope.unseen.empty()) && std::ranges::none_of(callees, is_sampled))
    return SampleGap::kSeparateCode;
  return std::ranges::any_of(scope.functions, calls_driver) ? SampleGap::kDriverCode
                                                            : SampleGap::kNone;
}

void widen(GapsByName& gaps, const std::string& kernel, SampleGap gap) {
  SampleGap& known = gaps[kernel];
  known = std::max(known, gap);
}

void add_gaps_in(program::Program program, const std::set<std::string_view>& sampled,
                 GapsByName& gaps) {
  for (const program::CallScope& scope : program::call_scopes(program, program.functions()))
    widen(gaps, scope.functions.front()->mangled, gap_of(scope, sampled));
}

}  // namespace

std::vector<SampleGap> sample_gaps_of(const run::Run& run, const run::GpuSamples& samples) {
  GapsByName by_name;
  std::set<std::string_view> sampled;
  for (const auto& [cubin, symbol] : samples.functions) {
    sampled.insert(symbol);
    if (!cubin) widen(by_name, symbol, SampleGap::kUnknown);
  }
  SampleGap least = SampleGap::kNone;
  for (auto row = run.database().query("SELECT content FROM files WHERE kind = 'cubin'");
       row.next();) {
    try {
      add_gaps_in(program::Program(run.name(), nullptr, {std::string(row.text(0))}), sampled,
                  by_name);
    } catch (const Error&) {
      least = SampleGap::kUnknown;  // an unreadable cubin may hold a kernel of any name
    }
  }
  std::vector<SampleGap> gaps;
  for (const auto& kernel : run.kernels()) {
    const auto found = by_name.find(kernel.mangled);
    gaps.push_back(found == by_name.end() ? SampleGap::kUnknown : std::max(found->second, least));
  }
  return gaps;
}

}  // namespace assay::analysis
