// Lets long work say what it is doing, so that the program can show that on a terminal.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>

namespace assay::base {

struct TaskState {
  std::string_view name;  // empty if no work has named itself
  std::size_t done = 0;
  std::size_t total = 0;  // 0 if it is not known
};

// Names a piece of work while it lasts. `name` must be a literal. Any thread may advance a task.
class Task {
 public:
  explicit Task(std::string_view name, std::size_t total = 0);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  void advance(std::size_t amount = 1) { done_ += amount; }
  [[nodiscard]] TaskState state() const { return {name_, done_, total_}; }

 private:
  std::string_view name_;
  std::size_t total_;
  std::atomic<std::size_t> done_ = 0;
};

// While this object lives, the terminal belongs to another program, and no progress is shown.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();
};

// Starts keeping track of tasks, or stops if `erase` is empty. `erase` removes the progress line.
// Call this only while no task exists.
void watch_tasks(std::function<void()> erase);

// Returns the oldest task, of which the others are parts, or nothing while it must be quiet.
std::optional<TaskState> task_to_show();

// Signal handlers use these two. The second is for Ctrl-C where that cannot simply end the program.
extern std::atomic<bool> is_progress_shown;
extern std::atomic<bool> was_interrupted;

// Raises an Error, and not Stopped, so that a recording says where its records are kept.
void fail_if_interrupted();

}  // namespace assay::base
