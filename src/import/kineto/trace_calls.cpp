#include "import/kineto/trace_calls.hpp"

#include "base/text.hpp"
#include "run/cuda/calls.hpp"
#include "run/hip/calls.hpp"

namespace assay::importer::kineto {

TraceCalls::TraceCalls(const Trace& trace) {
  for (const CallEvent& call : trace.calls) {
    if (call.correlation != 0) by_id_.emplace_back(call.correlation, &call);
    const auto [entry, is_new] = names_.try_emplace(call.name);
    if (!is_new) continue;
    const std::string& spelling = trace.texts[call.name];
    const bool is_hip = spelling.starts_with("hip") || spelling.starts_with("__hip");
    const run::Api& api = is_hip ? run::hip::api() : run::cuda::api();
    const std::string_view plain = api.plain_name(spelling);
    entry->second = {&api, plain, api.classify(plain)};
  }
  if (!std::ranges::is_sorted(by_id_)) std::ranges::sort(by_id_);
  const auto clash = [](const auto& outer, const auto& inner) {
    return outer.first == inner.first && (outer.second->thread != inner.second->thread ||
                                          inner.second->start > outer.second->end);
  };
  has_ambiguous_ids_ = std::ranges::adjacent_find(by_id_, clash) != by_id_.end();
}

const CallEvent* TraceCalls::find(std::uint32_t correlation) const {
  const auto found =
      std::ranges::lower_bound(by_id_, correlation, {}, [](const auto& id) { return id.first; });
  return found != by_id_.end() && found->first == correlation ? found->second : nullptr;
}

bool TraceCalls::starts_work(const CallEvent& call) const {
  const run::CallFacts& facts = name_of(call).facts;
  return facts.is(run::Role::kLaunches) || facts.is(run::Role::kStartsOtherWork);
}

}  // namespace assay::importer::kineto
