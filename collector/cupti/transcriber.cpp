#include "collector/cupti/transcriber.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace assay::collector {
namespace {

using chunk::NoteKind;
using chunk::TransferType;
using chunk::Type;

// Later versions of a record only add fields at its end, so the layouts of CUDA 12.0 read them all.
template <class Layout>
const Layout& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Layout&>(record);
}

// These are the first fields of CUpti_ActivityGreenContext.
struct GreenContext {
  CUpti_ActivityKind kind;
  std::uint32_t context;
  std::uint32_t parent;
  std::uint32_t device;
  std::uint32_t texture_clusters;
  std::uint16_t multiprocessors;
};

// A program may enable these kinds itself. They stand for no call and no work on the GPU.
constexpr std::array kKindsWithoutWork = {CUPTI_ACTIVITY_KIND_NAME,
                                          CUPTI_ACTIVITY_KIND_MARKER,
                                          CUPTI_ACTIVITY_KIND_MARKER_DATA,
                                          CUPTI_ACTIVITY_KIND_OVERHEAD,
                                          CUPTI_ACTIVITY_KIND_ENVIRONMENT,
                                          CUPTI_ACTIVITY_KIND_FUNCTION,
                                          CUPTI_ACTIVITY_KIND_MODULE,
                                          CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE,
                                          CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                          CUPTI_ACTIVITY_KIND_NVLINK,
                                          CUPTI_ACTIVITY_KIND_PCIE,
                                          CUPTI_ACTIVITY_KIND_MEMORY_POOL,
                                          CUPTI_ACTIVITY_KIND_JIT,
                                          CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                                          CUPTI_ACTIVITY_KIND_CUDA_EVENT};

std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }

std::string first_line_of(const std::string& path) {
  std::array<char, 64> line = {};
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    if (std::fgets(line.data(), line.size(), file) == nullptr) line[0] = 0;
    std::fclose(file);
  }
  return {line.data(), std::strcspn(line.data(), "\n")};
}

template <class Layout>
chunk::Work work_of(const Layout& record) {
  return {static_cast<std::int64_t>(record.start),
          static_cast<std::int64_t>(record.end),
          record.graphNodeId,
          record.correlationId,
          record.deviceId,
          record.contextId,
          record.streamId};
}

template <class Layout>
chunk::Transfer copy_of(const Layout& copy) {
  return {work_of(copy), copy.bytes,   0,           TransferType::kCopy,
          copy.copyKind, copy.srcKind, copy.dstKind};
}

chunk::Transfer memset_of(const CUpti_ActivityMemset4& set) {
  return {work_of(set),
          set.bytes,
          set.value,
          TransferType::kMemset,
          0,
          0,
          static_cast<std::uint8_t>(set.memoryKind)};
}

chunk::Transfer migration_of(const CUpti_ActivityUnifiedMemoryCounter2& move) {
  const bool is_to_host =
      move.counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  const chunk::Work work = {.start = static_cast<std::int64_t>(move.start),
                            .end = static_cast<std::int64_t>(move.end),
                            .device = is_to_host ? move.srcId : move.dstId,
                            .stream = move.streamId};
  return {work, move.value, move.flags, TransferType::kMigration,
          static_cast<std::uint8_t>(move.counterKind)};
}

chunk::Allocation allocation_of(const CUpti_ActivityMemory3& memory) {
  return {static_cast<std::int64_t>(memory.timestamp),
          memory.address,
          memory.bytes,
          memory.correlationId,
          memory.deviceId,
          memory.streamId,
          static_cast<std::uint16_t>(memory.memoryKind),
          static_cast<std::uint8_t>(memory.memoryOperationType),
          static_cast<std::uint8_t>(memory.isAsync)};
}

// A thread that was given no name has that of its process, which says nothing.
void note_system_name(Journal& journal, std::uint32_t thread) {
  const std::string name = first_line_of("/proc/self/task/" + std::to_string(thread) + "/comm");
  if (!name.empty() && name != first_line_of("/proc/self/comm"))
    journal.note({NoteKind::kThreadName, thread, 1, name});
}

template <class Size>
std::array<std::uint32_t, 3> dimensions(Size x, Size y, Size z) {
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
          static_cast<std::uint32_t>(z)};
}

}  // namespace

template <class Visit>
void Transcriber::for_each_record(std::span<std::uint8_t> buffer, const Visit& visit) const {
  if (buffer.empty()) return;
  const auto next = cupti_.find(ASSAY_CUPTI(cuptiActivityGetNextRecord));
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = next(buffer.data(), buffer.size(), &record)) == CUPTI_SUCCESS) visit(*record);
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) cupti_.report("cuptiActivityGetNextRecord", result);
}

void Transcriber::drop(std::span<std::uint8_t> buffer, std::int64_t lent_at) {
  std::int64_t count = 0;
  std::int64_t earliest = lent_at;
  for_each_record(buffer, [&](const CUpti_Activity& record) {
    if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) {
      add_device(record);  // its absence would look like another tool's doing
      return;
    }
    ++count;
    // The call that asked for the buffer began before the loan.
    if (record.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record.kind == CUPTI_ACTIVITY_KIND_DRIVER)
      earliest = std::min(earliest, static_cast<std::int64_t>(as<CUpti_ActivityAPI>(record).start));
  });
  if (count > 0) journal_.note({NoteKind::kDropped, count, earliest});
}

void Transcriber::transcribe(std::span<std::uint8_t> buffer) {
  if (buffer.empty()) return;
  const std::scoped_lock lock(mutex_);
  for_each_record(buffer, [&](const CUpti_Activity& record) { add(record); });
  chunks_.clear();
  for (auto& [type, records] : records_) {
    add_chunk(chunks_, type, records);
    records.clear();
  }
  journal_.flush(chunks_);
}

bool Transcriber::omits(const char* call) const {
  return std::ranges::any_of(settings_.omitted_calls, [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), call, 0) == 0;
  });
}

template <class Record>
void Transcriber::add_record(Type type, const Record& record) {
  static_assert(std::has_unique_object_representations_v<Record>, "padding would leak memory");
  records_[type] += bytes_of(record);
}

void Transcriber::add(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      add_call(record);
      break;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      add_kernel(record);
      break;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
      journal_.note({NoteKind::kFault, static_cast<int>(chunk::Fault::kUnseenWork), 0,
                     "kernels that the device launches"});
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      add_record(Type::kTransfers, copy_of(as<CUpti_ActivityMemcpy5>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      add_record(Type::kTransfers, copy_of(as<CUpti_ActivityMemcpyPtoP4>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      add_record(Type::kTransfers, memset_of(as<CUpti_ActivityMemset4>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      add_record(Type::kTransfers, migration_of(as<CUpti_ActivityUnifiedMemoryCounter2>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      add_record(Type::kAllocations, allocation_of(as<CUpti_ActivityMemory3>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      add_context(record);
      break;
    case CUPTI_ACTIVITY_KIND_STREAM: {
      const auto& stream = as<CUpti_ActivityStream>(record);
      journal_.note({NoteKind::kStream, stream.streamId, stream.flag});
      break;
    }
    case CUPTI_ACTIVITY_KIND_DEVICE:
      add_device(record);
      break;
    default:
      add_other(record);
  }
}

void Transcriber::add_context(const CUpti_Activity& record) {
  constexpr std::uint32_t kFirstCuptiWithGreenContexts = 22;
  const auto& context = as<CUpti_ActivityContext>(record);
  journal_.note({NoteKind::kContext, context.contextId, context.nullStreamId});
  if (cupti_.version() < kFirstCuptiWithGreenContexts) return;
  if (const auto& newer = as<CUpti_ActivityContext2>(record); newer.isGreenContext != 0)
    journal_.note({NoteKind::kPartition, newer.contextId, newer.numMultiprocessors});
}

void Transcriber::add_other(const CUpti_Activity& record) {
  if (record.kind == kGreenContextKind) {
    const auto& green = as<GreenContext>(record);
    journal_.note({NoteKind::kPartition, green.context, green.multiprocessors});
  } else if (std::ranges::count(kKindsWithoutWork, record.kind) == 0 &&
             unknown_kinds_.insert(record.kind).second) {
    journal_.note({NoteKind::kFault, static_cast<int>(chunk::Fault::kUnknownRecord), record.kind});
  }
}

void Transcriber::add_call(const CUpti_Activity& record) {
  const auto& call = as<CUpti_ActivityAPI>(record);
  const CUpti_CallbackDomain domain = record.kind == CUPTI_ACTIVITY_KIND_RUNTIME
                                          ? CUPTI_CB_DOMAIN_RUNTIME_API
                                          : CUPTI_CB_DOMAIN_DRIVER_API;
  const auto [entry, is_new] = call_names_.try_emplace(std::uint64_t{domain} << 32 | call.cbid);
  std::optional<std::uint32_t>& id = entry->second;
  if (is_new) {
    const char* name = nullptr;
    cupti_.call(ASSAY_CUPTI(cuptiGetCallbackName), domain, call.cbid, &name);
    if (name == nullptr || !omits(name)) id = names_.id_of(text_of(name));
  }
  if (!id) return;
  if (named_threads_.insert(call.threadId).second) note_system_name(journal_, call.threadId);
  add_record(Type::kCalls,
             chunk::Call{static_cast<std::int64_t>(call.start), static_cast<std::int64_t>(call.end),
                         call.correlationId, call.threadId, *id, call.returnValue});
}

void Transcriber::add_kernel(const CUpti_Activity& record) {
  const auto& kernel = as<CUpti_ActivityKernel9>(record);
  add_record(
      Type::kKernels,
      chunk::Kernel{work_of(kernel), dimensions(kernel.gridX, kernel.gridY, kernel.gridZ),
                    dimensions(kernel.blockX, kernel.blockY, kernel.blockZ),
                    dimensions(kernel.clusterX, kernel.clusterY, kernel.clusterZ),
                    names_.id_of(launch_names_.name_of(kernel)),
                    static_cast<std::uint32_t>(kernel.staticSharedMemory),
                    static_cast<std::uint32_t>(kernel.dynamicSharedMemory),
                    kernel.localMemoryPerThread, kernel.registersPerThread, kernel.launchType});
}

void Transcriber::add_device(const CUpti_Activity& record) {
  const auto& device = as<CUpti_ActivityDevice4>(record);
  const std::string_view uuid = bytes_of(device.isMigEnabled == 0 ? device.uuid : device.migUuid);
  const chunk::Device facts = {device.globalMemorySize, device.computeCapabilityMajor,
                               device.computeCapabilityMinor, device.numMultiprocessors,
                               device.isCudaVisible};
  journal_.note({NoteKind::kDevice, device.id,
                 static_cast<std::int64_t>(std::hash<std::string_view>()(uuid)),
                 text_of(device.name), bytes_of(facts)});
  ++devices_seen_;
}

}  // namespace assay::collector
