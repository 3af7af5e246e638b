// Stands in for AMD's ROCTX, and turns its labels into NVTX ranges of the domain ROCTX. The real
// library hears each call too, and the program gets its answers.
#include <map>
#include <mutex>

#include "collector/guest/guest.hpp"
#include "collector/guest/nvtx_labels.hpp"

namespace {

using namespace assay::collector;

nvtxDomainHandle_t roctx_domain() {
  static const auto kDomain = nvtxDomainCreateA("ROCTX");  // NOLINT(readability-qualified-auto)
  return kDomain;
}

// Without a tool of AMD's, ROCTX may give every range the same id. So the program gets NVTX's id,
// and this has the real library's for each. It is never destroyed, since ranges may end late.
struct StartedRanges {
  std::mutex mutex;
  std::map<nvtxRangeId_t, Word> real_ids;
};

StartedRanges& started() {
  static auto* all = new StartedRanges;
  return *all;
}

Word pass_on(NextSymbol& next, Word argument) {
  void* function = next.get();
  return function == nullptr ? 0 : call_with(function, {argument});
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Word roctxMarkA(const char* label) {
  static NextSymbol next("roctxMarkA");
  const nvtxEventAttributes_t event = event_named(label);
  nvtxDomainMarkEx(roctx_domain(), &event);
  return pass_on(next, as_word(label));
}

Word roctxRangePushA(const char* label) {
  static NextSymbol next("roctxRangePushA");
  const nvtxEventAttributes_t event = event_named(label);
  nvtxDomainRangePushEx(roctx_domain(), &event);
  return pass_on(next, as_word(label));
}

Word roctxRangePop() {
  static NextSymbol next("roctxRangePop");
  nvtxDomainRangePop(roctx_domain());
  return pass_on(next, 0);
}

Word roctxRangeStartA(const char* label) {
  static NextSymbol next("roctxRangeStartA");
  const Word real_id = pass_on(next, as_word(label));
  const nvtxEventAttributes_t event = event_named(label);
  const nvtxRangeId_t id = nvtxDomainRangeStartEx(roctx_domain(), &event);
  if (id == 0) return real_id;  // nothing is recording
  const std::scoped_lock lock(started().mutex);
  started().real_ids[id] = real_id;
  return id;
}

Word roctxRangeStop(Word id) {
  static NextSymbol next("roctxRangeStop");
  std::unique_lock lock(started().mutex);
  const auto range = started().real_ids.extract(id);
  lock.unlock();
  if (range) nvtxDomainRangeEnd(roctx_domain(), id);
  return pass_on(next, range ? range.mapped() : id);
}
}
#pragma GCC visibility pop
