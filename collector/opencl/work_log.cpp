#include "collector/opencl/work_log.hpp"

#include <algorithm>
#include <thread>

namespace assay::collector::opencl {
namespace {

// These values come from cl.h.
constexpr Word kExecutionStatus = 0x11D3;
constexpr Word kQueuedTime = 0x1280;
constexpr Word kStartTime = 0x1282;
constexpr Word kEndTime = 0x1283;

chunk::Work& work_in(WorkRecord& record) {
  return std::visit([](auto& any) -> chunk::Work& { return any.work; }, record);
}

std::int64_t time_of(Word event, Word which) {
  return info<std::int64_t>(Entry::clGetEventProfilingInfo, event, which);
}

}  // namespace

void WorkLog::add(const WorkRecord& record, Word event, const chunk::Call& call) {
  const std::scoped_lock lock(added_mutex_);
  added_.push_back({record, event, call.start, call.end});
}

// Work that failed, or whose queue takes no times, is done but has none.
std::vector<WorkLog::Pending> WorkLog::take_finished(std::deque<Pending>& queue) {
  std::vector<Pending> finished;
  for (; !queue.empty(); queue.pop_front()) {
    Pending& first = queue.front();
    chunk::Work& work = work_in(first.record);
    work.end = time_of(first.event, kEndTime);
    if (work.end == 0) {
      if (info<int>(Entry::clGetEventInfo, first.event, kExecutionStatus) > 0) break;
      work.end = time_of(first.event, kEndTime);
    }
    if (work.end != 0) work.start = time_of(first.event, kStartTime);
    finished.push_back(first);
  }
  return finished;
}

// Work is queued during its call, and starts after the call began. That bounds the offset between
// the clocks. The offset changes only when it must, so that neighbouring work does not overlap.
void WorkLog::move_to_host_clock(std::vector<Pending>& finished) {
  constexpr std::size_t kMostAsked = 32;
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  for (std::size_t at = 0; at < finished.size(); ++at) {
    Pending& pending = finished[at];
    const chunk::Work& work = work_in(pending.record);
    if (work.start == 0) continue;
    least = std::max(least, pending.called - work.start);
    const bool is_asked = at % (finished.size() / kMostAsked + 1) == 0;
    if (const std::int64_t queued = is_asked ? time_of(pending.event, kQueuedTime) : 0) {
      least = std::max(least, pending.called - queued);
      most = std::min(most, pending.returned - queued);
    }
  }
  if (least == INT64_MIN) return;
  std::int64_t& offset =
      offsets_.try_emplace(work_in(finished.front().record).device, least).first->second;
  offset = std::clamp(offset, least, std::max(least, most));
  for (Pending& pending : finished) {
    chunk::Work& work = work_in(pending.record);
    if (work.start == 0) continue;
    work.start += offset;
    work.end += offset;
  }
}

void WorkLog::write(const Pending& pending) {
  if (const auto* kernel = std::get_if<chunk::Kernel>(&pending.record)) {
    host_.add(chunk::Type::kKernels, *kernel);
  } else {
    host_.add(chunk::Type::kTransfers, std::get<chunk::Transfer>(pending.record));
  }
}

// Returns whether all work is written.
bool WorkLog::write_round() {
  std::vector<Pending> added;
  {
    const std::scoped_lock lock(added_mutex_);
    added.swap(added_);
  }
  for (Pending& pending : added) queues_[work_in(pending.record).stream].push_back(pending);
  for (auto& [stream, queue] : queues_) {
    std::vector<Pending> finished = take_finished(queue);
    move_to_host_clock(finished);
    for (const Pending& pending : finished) {
      write(pending);
      ask(Entry::clReleaseEvent, {pending.event});
    }
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  return queues_.empty();
}

void WorkLog::write_finished(bool is_last) {
  constexpr int kMostRounds = 200;
  // Releasing an event can run the program's callbacks, which may call OpenCL again.
  static thread_local bool is_writing = false;
  if (is_writing) return;
  // A callback may hold a lock of the driver's for which the writing thread waits.
  const std::unique_lock lock =
      is_last ? std::unique_lock(queues_mutex_) : std::unique_lock(queues_mutex_, std::try_to_lock);
  if (!lock) return;
  is_writing = true;
  for (int round = 0; !write_round() && is_last && round < kMostRounds; ++round)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (is_last) {
    for (const auto& [stream, queue] : std::exchange(queues_, {}))
      std::ranges::for_each(queue, [this](const Pending& pending) { write(pending); });
  }
  is_writing = false;
}

}  // namespace assay::collector::opencl
