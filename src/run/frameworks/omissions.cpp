#include "run/frameworks/omissions.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"

namespace assay::run {
namespace {

struct OmissionText {
  std::string_view name;  // run files store it, so it never changes
  std::string_view phrase;
};

constexpr std::array<OmissionText, static_cast<std::size_t>(Omission::kCount)> kOmissionTexts = {{
    {"timeline", "it holds only the count and the total time of each kernel"},
    {"driver_calls", "it leaves out most calls of CUDA's driver"},
    {"event_calls", "it leaves out some calls on events"},
    {"event_waits", "its version of the profiler may leave out waits for events"},
    {"idle_calls", "it holds only calls that started GPU work, so it seems to have been filtered"},
    {"streams", "it names hardware queues, which several streams may share"},
    {"host_memory_kinds", "it does not say whether host memory is pageable"},
    {"copy_sizes", "it lacks the sizes of some copies"},
    {"transfers_in_kernels", "it shows some copies or memsets only as kernels"},
    {"calls", "it holds no calls, for which rocprofv3 needs --hip-trace"},
    {"copies", "it holds no copies, for which rocprofv3 needs --memory-copy-trace"},
}};

const OmissionText& text_of(Omission omission) {
  return kOmissionTexts.at(static_cast<std::size_t>(omission));
}

bool hides(Omission omission, const Api& api, std::string_view call) {
  switch (omission) {
    case Omission::kDriverCalls:
      return call.starts_with("cu") && !call.starts_with("cuda");
    case Omission::kEventCalls:
      return base::contains(call, "EventCreate") || base::contains(call, "EventDestroy") ||
             call.ends_with("EventRecord");
    case Omission::kEventWaits:
      return call.ends_with("EventSynchronize");
    default:
      const CallFacts facts = api.classify(call);
      return !facts.is(Role::kLaunches) && !facts.is(Role::kStartsOtherWork);
  }
}

}  // namespace

std::string omissions_text(const std::set<Omission>& omissions) {
  std::vector<std::string_view> names;
  for (const Omission omission : omissions) names.push_back(text_of(omission).name);
  return fmt::format("{}", fmt::join(names, " "));
}

std::optional<std::string> first_omission(const Run& run, std::initializer_list<Omission> wanted) {
  const std::string omitted = run.fact(kOmittedKey).value_or("");
  for (const Omission omission : wanted) {
    if (base::has_item(omitted, text_of(omission).name))
      return std::string(text_of(omission).phrase);
  }
  for (const std::string_view name : base::split(omitted)) {
    if (std::ranges::count(kOmissionTexts, name, &OmissionText::name) == 0)
      return fmt::format("it leaves out '{}', which only a newer Assay knows", name);
  }
  return std::nullopt;
}

// A profiler that recorded one call of a name recorded them all.
std::optional<std::string> omission_of_call(const Run& run, const Api& api, std::string_view call) {
  if (!run.fact(kOmittedKey) || std::ranges::count(run.call_names(), call) > 0) return std::nullopt;
  for (const Omission omission : {Omission::kDriverCalls, Omission::kEventCalls,
                                  Omission::kEventWaits, Omission::kIdleCalls}) {
    if (!hides(omission, api, call)) continue;
    if (auto phrase = first_omission(run, {omission})) return phrase;
  }
  return std::nullopt;
}

std::vector<const Api*> apis_of(const Run& run) {
  std::vector<const Api*> used;
  if (std::ranges::count(run.database().columns_of("call_names"), "api") > 0) {
    std::ranges::copy_if(apis(), std::back_inserter(used), [&](const Api* api) {
      return run.database().query("SELECT 1 FROM call_names WHERE api = ?", api->name).next();
    });
  }
  if (used.empty()) used.push_back(apis().front());
  return used;
}

}  // namespace assay::run
