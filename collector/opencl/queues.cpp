#include "collector/opencl/queues.hpp"

#include <cstring>

namespace assay::collector::opencl {
namespace {

// These values come from cl.h.
constexpr Word kProfiling = 1U << 1;
constexpr Word kOnDevice = 1U << 2;
constexpr Word kDeviceMemory = 0x101F;
constexpr Word kDeviceName = 0x102B;
constexpr Word kContextDevices = 0x1081;
constexpr Word kQueueDevice = 0x1091;
constexpr Word kQueueProperties = 0x1093;
constexpr Word kQueuePropertyList = 0x1098;
constexpr Word kEventQueue = 0x11D0;
constexpr int kNoProfiling = -7;
constexpr int kInvalidValue = -30;

// A list has pairs of a name and a value, and ends in a zero.
std::vector<Word> copy_of_list(const Word* list) {
  if (list == nullptr) return {};
  const Word* last = list;
  while (*last != 0) last += 2;
  return {list, last + 1};
}

Word& flags_in(std::vector<Word>& list) {
  if (list.empty()) list = {0};
  std::size_t at = 0;
  while (list[at] != 0 && list[at] != kQueueProperties) at += 2;
  if (list[at] == 0) list.insert(list.end() - 1, {kQueueProperties, 0});
  return list[at + 1];
}

}  // namespace

std::uint32_t Queues::number_of(Word device) {
  const auto [entry, is_new] = devices_.try_emplace(device, devices_.size());
  if (is_new) {
    host_.note(chunk::NoteKind::kOpenClDevice, entry->second,
               info<std::int64_t>(Entry::clGetDeviceInfo, device, kDeviceMemory),
               text_info(Entry::clGetDeviceInfo, device, kDeviceName));
  }
  return entry->second | chunk::kOfRuntime;
}

Queues::Queue& Queues::enter(Word queue) {
  return queues_[queue] = {
             {number_of(info<Word>(Entry::clGetCommandQueueInfo, queue, kQueueDevice)),
              ++queue_count_ | chunk::kOfRuntime}};
}

Word Queues::make(void* real, const NamedArguments& arguments) {
  Word queue = 0;
  guarded(host_, [&] {
    const std::vector<Word> asked =
        copy_of_list(arguments.has('P') ? arguments.pointer<const Word>('P') : nullptr);
    std::vector<Word> list = asked;
    Word& flags = arguments.has('P') ? flags_in(list) : arguments.word('f');
    if ((flags & kOnDevice) != 0)
      host_.note_gap(chunk::RuntimeGap::kOpenClExtension, "a queue on the device");
    const bool hides_profiling = (std::exchange(flags, flags | kProfiling) & kProfiling) == 0;
    if (arguments.has('P')) arguments.word('P') = as_word(list.data());
    queue = call_with(real, arguments.values);
    if (queue == 0) return;
    const std::scoped_lock lock(mutex_);
    Queue& made = enter(queue);
    made.hides_profiling = hides_profiling;
    made.asked = asked;
  });
  return queue;
}

Queues::Place Queues::place_of(Word queue) {
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(queue);
  return found == queues_.end() ? enter(queue).place : found->second.place;
}

Queues::Place Queues::place_of_context(Word context) {
  constexpr std::size_t kMostDevices = 256;
  const Word first =
      info<std::array<Word, kMostDevices>>(Entry::clGetContextInfo, context, kContextDevices)[0];
  const std::scoped_lock lock(mutex_);
  return {number_of(first), 1 | chunk::kOfRuntime};
}

std::optional<int> Queues::describe(const Arguments& arguments) {
  const Word question = static_cast<std::uint32_t>(arguments[1]);
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(arguments[0]);
  if (found == queues_.end() || !found->second.hides_profiling) return std::nullopt;
  void* answer = as_pointer<void>(arguments[3]);
  if (question == kQueueProperties) {
    const int result = ask(Entry::clGetCommandQueueInfo, arguments);
    if (result == 0 && answer != nullptr) *static_cast<Word*>(answer) &= ~kProfiling;
    return result;
  }
  if (question != kQueuePropertyList ||
      ask(Entry::clGetCommandQueueInfo, {arguments[0], question}) != 0)
    return std::nullopt;
  const std::vector<Word>& asked = found->second.asked;
  const std::size_t size = asked.size() * sizeof(Word);
  if (answer != nullptr && arguments[2] < size) return kInvalidValue;
  if (answer != nullptr && size > 0) std::memcpy(answer, asked.data(), size);
  if (arguments[4] != 0) *as_pointer<std::size_t>(arguments[4]) = size;
  return 0;
}

std::optional<int> Queues::time_event(const Arguments& arguments) {
  const Word queue = info<Word>(Entry::clGetEventInfo, arguments[0], kEventQueue);
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(queue);
  if (found == queues_.end() || !found->second.hides_profiling) return std::nullopt;
  return kNoProfiling;
}

}  // namespace assay::collector::opencl
