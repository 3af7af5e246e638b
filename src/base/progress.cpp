#include "base/progress.hpp"

#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace assay::base {
namespace {

std::atomic<bool> are_tasks_watched = false;
std::atomic<int> quiet_count = 0;
std::mutex tasks_mutex;
std::vector<const Task*> open_tasks;
std::function<void()> erase_progress;

}  // namespace

std::atomic<bool> is_progress_shown = false;
std::atomic<bool> was_interrupted = false;

Task::Task(std::string_view name, std::size_t total) : name_(name), total_(total) {
  if (!are_tasks_watched) return;
  const std::scoped_lock lock(tasks_mutex);
  open_tasks.push_back(this);
}

Task::~Task() {
  if (!are_tasks_watched) return;
  const std::scoped_lock lock(tasks_mutex);
  std::erase(open_tasks, this);
}

Quiet::Quiet() {
  ++quiet_count;
  if (are_tasks_watched) erase_progress();
}

Quiet::~Quiet() { --quiet_count; }

void watch_tasks(std::function<void()> erase) {
  erase_progress = std::move(erase);
  are_tasks_watched = erase_progress != nullptr;
}

std::optional<TaskState> task_to_show() {
  if (quiet_count > 0) return std::nullopt;
  const std::scoped_lock lock(tasks_mutex);
  return open_tasks.empty() ? TaskState() : open_tasks.front()->state();
}

void fail_if_interrupted() {
  if (was_interrupted) fail("interrupted");
}

}  // namespace assay::base
