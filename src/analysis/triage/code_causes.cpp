#include "analysis/triage/code_causes.hpp"

#include "analysis/advise/advise.hpp"
#include "analysis/triage/counters.hpp"

namespace assay::analysis {
namespace {

std::vector<Advice> advice_for(const StoredCode::Kernel& kernel, const run::Shape& shape,
                               program::Disassembler& disassembler) {
  AdviseOptions options = {{{}, shape.dynamic_shared_bytes}};
  if (code::is_block_shape(shape.block)) options.given.block = shape.block;
  try {
    return advise(*kernel.program, {kernel.function}, options, disassembler).kernels.front().advice;
  } catch (const Error&) {
    return {};  // the causes stay among those that were not measured
  }
}

}  // namespace

// Code shows that waste is there, but not its share of the time, so all weigh the least that
// counts.
void add_code_causes(const StoredCode& stored, const StoredCode::Kernel& kernel,
                     const run::Shape& shape, program::Disassembler& disassembler,
                     TriagedLaunch& entry) {
  if (entry.is_vendors || kernel.function == nullptr) return;
  const std::vector<Advice> found = advice_for(kernel, shape, disassembler);
  std::map<std::string_view, double> totals;
  for (const Advice& advice : found) totals[advice.id] += advice.weight;
  std::vector<Cause>& causes = entry.diagnosis.causes;
  for (const Advice& advice : found) {
    const auto at =
        static_cast<std::size_t>(std::ranges::find(causes, advice.id, &Cause::id) - causes.begin());
    if (at == causes.size()) {
      causes.push_back({.id = advice.id, .weight = rules::kNegligible});
      entry.places.emplace_back();
    }
    std::vector<HotSpot>& places = entry.places[at];
    if (places.empty()) {
      causes[at].evidence = "predicted from the code: " + advice.observation;
      causes[at].next_step = advice.mend;
      std::erase(entry.diagnosis.not_measured, advice.id);
    }
    if (places.size() == kSpotsShown) continue;
    HotSpot& spot =
        places.emplace_back(HotSpot{advice.place.offset, advice.weight / totals[advice.id]});
    if (const SourceLine line = own_line_of(advice.place.source); !line.file.empty())
      spot.source_text =
          stored.source_line(spot.source.emplace(binary::SourceFrame{line.file, line.line}));
  }
}

}  // namespace assay::analysis
