#include "import/rocprof/records.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "binary/names.hpp"

namespace assay::importer::rocprof {

std::string_view Process::keep(std::string_view text) {
  const auto known = texts_.find(text);
  return known == texts_.end() ? *texts_.emplace(text).first : *known;
}

void Process::add_host_event(std::string_view domain, std::string_view operation, HostEvent event) {
  if (domain.empty() || event.name.empty()) base::fail("damaged: a call has no domain or no name");
  event.name = keep(event.name);
  if (domain.starts_with("HIP_RUNTIME_API") || domain.starts_with("HIP_COMPILER_API")) {
    if (event.end < event.start) base::fail("damaged: {:.80} ends before it starts", event.name);
    has_runtime_calls = has_runtime_calls || domain.starts_with("HIP_RUNTIME_API");
    calls.push_back(event);
  } else if (domain.starts_with("MARKER_CORE")) {
    if (event.end < event.start) base::fail("damaged: {:.80} ends before it starts", event.name);
    event.is_of_process =
        event.tid == 0 || base::has_item("roctxProcessRangeA roctxRangeStartA", operation);
    if (event.name != "roctxGetThreadId") labels.push_back(event);
  } else if (event.name == "roctxProfilerPause") {
    complaints.insert("the program paused the profiler with roctxProfilerPause");
  } else {
    left_out.emplace(domain);
    if (domain.starts_with("HSA_")) other_calls.push_back(event);
  }
}

void Process::add_copy(Work copy, std::string_view direction, std::uint32_t source_agent,
                       std::uint32_t target_agent) {
  base::consume(direction, "MEMORY_COPY_");
  std::string kind = base::to_lower(direction);
  if (!base::has_item("host_to_device device_to_host device_to_device host_to_host", kind))
    kind = "unknown";
  if (kind == "device_to_device" && source_agent != target_agent) kind = "peer_to_peer";
  copy.name = keep(kind);
  copy.device = kind == "host_to_device" ? target_agent : source_agent;
  copies.push_back(copy);
}

run::Time checked_time(std::optional<std::int64_t> number, std::string_view what) {
  if (!number || *number < 0 || *number >= std::int64_t{1} << 62)
    base::fail("{} is missing, or is no time in nanoseconds", what);
  return *number;
}

std::uint32_t checked_id(std::optional<std::int64_t> number, std::string_view what) {
  if (!number || *number < 0 || *number > UINT32_MAX)
    base::fail("{} is missing, or is no whole number below 2^32", what);
  return static_cast<std::uint32_t>(*number);
}

std::string_view plain_symbol(std::string_view name) {
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return binary::without_signature(name);
}

run::Dimensions blocks_of(const run::Dimensions& threads, const run::Dimensions& block) {
  run::Dimensions blocks = {};
  for (std::size_t axis = 0; axis < blocks.size(); ++axis) {
    const std::uint64_t size = block.at(axis);
    if (size == 0) return {};
    blocks.at(axis) = static_cast<std::uint32_t>((threads.at(axis) + size - 1) / size);
  }
  return blocks;
}

}  // namespace assay::importer::rocprof
