#include "run/api.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "run/cuda/calls.hpp"
#include "run/hip/calls.hpp"
#include "run/mpi/calls.hpp"
#include "run/opencl/calls.hpp"

namespace assay::run {
namespace {

constexpr std::array<std::string_view, static_cast<std::size_t>(Role::kCount)> kRoleNames = {
    "unknown",       "launches",     "starts_other_work", "starts_unrecorded_work",
    "allocates",     "loads_code",   "chatter",           "incidental",
    "uses_stream",   "hides_stream", "opens_capture",     "closes_capture",
    "partitions_gpu"};

}  // namespace

std::span<const Api* const> apis() {
  static const std::array kApis = {
      &cuda::api(),
      &hip::api(),
      &mpi::api(),
      &opencl::api(),
  };
  return kApis;
}

std::string_view plain_call_name(std::string_view spelling) {
  for (const Api* api : apis()) spelling = api->plain_name(spelling);
  return spelling;
}

std::string CallFacts::roles_text() const {
  std::vector<std::string_view> names;
  for (std::size_t role = 0; role < roles.size(); ++role) {
    if (roles.test(role)) names.push_back(kRoleNames.at(role));
  }
  return fmt::format("{}", fmt::join(names, " "));
}

CallFacts CallFacts::parse(std::string_view roles, std::string_view waits) {
  CallFacts facts = {.waits = std::string(waits)};
  for (const std::string_view word : base::split(roles)) {
    const auto* known = std::ranges::find(kRoleNames, word);
    facts.set(known == kRoleNames.end() ? Role::kUnknown
                                        : static_cast<Role>(known - kRoleNames.begin()));
  }
  return facts;
}

}  // namespace assay::run
