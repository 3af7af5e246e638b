#include "cli/console.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"

namespace assay::cli {
namespace {

bool is_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && base::environment("TERM") != "dumb";
}

bool write_to(std::FILE* stream, std::string_view text) {
  return text.empty() || std::fwrite(text.data(), 1, text.size(), stream) == text.size();
}

bool is_regular_file(int descriptor) {
  struct stat status = {};
  return ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

std::string bar_text(std::string_view task, std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  return fmt::format("{} [{:<{}}] {}%", task, std::string(kWidth * done / total, '#'), kWidth,
                     100 * done / total);
}

void draw_progress_line(std::string_view line) {
  base::is_progress_shown = true;
  write_to(stderr, fmt::format("\r{}\x1b[K", line));
}

}  // namespace

Console::Console(bool json, const std::string& colour) {
  format_.json = json;
  format_.style.colour = colour == "always" || (colour == "auto" && is_terminal(STDOUT_FILENO) &&
                                                !base::environment("NO_COLOR"));
}

Console::~Console() {
  if (!ticker_.joinable()) return;
  ticker_.request_stop();
  ticker_.join();
  base::watch_tasks({});
  erase_bar();
}

void Console::show_tasks() {
  using namespace std::chrono_literals;
  if (!is_terminal(STDERR_FILENO)) return;
  base::watch_tasks([this] {
    const std::scoped_lock lock(mutex_);
    erase_bar();
  });
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    for (auto pause = 1000ms;
         !stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }); pause = 100ms)
      draw_task();
  });
}

void Console::draw_task() {
  const std::optional<base::TaskState> task = base::task_to_show();
  // Output on the terminal shows progress by itself, and a pipe may lead to a pager.
  if (!task || has_open_bar_ || is_in_background() ||
      (has_printed_ && !is_regular_file(STDOUT_FILENO)))
    return;
  // A command that has spoken may only be waiting, as a server does.
  if (task->name.empty() && has_told_) {
    erase_bar();
    return;
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  const std::string_view name = task->name.empty() ? "Working" : task->name;
  draw_progress_line(
      fmt::format("{}, {:.0f} s",
                  task->total == 0 ? std::string(name)
                                   : bar_text(name, std::min(task->done, task->total), task->total),
                  time.count()));
}

base::Progress Console::progress() {
  if (!is_terminal(STDERR_FILENO)) return {};
  return [this](std::string_view task, std::size_t done, std::size_t total) {
    draw_bar(task, done, total);
  };
}

void Console::draw_bar(std::string_view task, std::size_t done, std::size_t total) {
  using namespace std::chrono_literals;
  const std::scoped_lock lock(mutex_);
  has_open_bar_ = has_open_bar_ && done < total;
  const auto now = std::chrono::steady_clock::now();
  // Draw at once when nvdisasm starts: no progress is reported until it ends, which is never soon.
  const bool starts_nvdisasm = done == 0 && task == "Disassembling";
  if (!starts_nvdisasm && (now - start_ < 300ms || now - last_drawn_ < 50ms)) return;
  last_drawn_ = now;
  has_open_bar_ = done < total;
  draw_progress_line(bar_text(task, done, total));
}

// The cursor is left at the start, so that what a recorded program prints overwrites the line.
void Console::show_status(std::string_view line) {
  if (!is_terminal(STDERR_FILENO)) return;
  const std::scoped_lock lock(mutex_);
  has_status_ = true;
  write_to(stderr, fmt::format("\r{}\x1b[K\r", line));
}

void Console::erase_bar() {
  if (base::is_progress_shown.exchange(false) || has_status_) write_to(stderr, "\r\x1b[K");
  has_status_ = has_open_bar_ = false;
}

void Console::print(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  has_printed_ = true;
  if (!write_to(stdout, text)) base::fail_with_errno("write to standard output");
}

void Console::tell(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  has_told_ = has_told_ || !lines.empty();
  std::fflush(stdout);
  while (!lines.empty())
    write_to(stderr, fmt::format("assay: {}\n", report::printable(base::take_until(lines, '\n'))));
}

void Console::print_json_item(std::string_view key, std::string_view item) {
  if (!open_list_) {
    open_list_.emplace(sink()).open_object();
    open_list_->open_list(key);
  }
  open_list_->add_printed(item);
}

void Console::finish() {
  if (auto list = std::exchange(open_list_, std::nullopt)) list->finish();
  print("");
  if (std::fflush(stdout) != 0) base::fail_with_errno("write to standard output");
}

void Console::fail(std::string_view message) {
  const base::Quiet quiet;
  erase_bar();
  const report::Json error = {{"error", message}};
  if (open_list_) {
    open_list_->close();
    open_list_->add_members(error);
    try {
      open_list_->finish();
    } catch (const Error&) {
      open_list_.reset();  // standard output is closed, and the message below may say just that
    }
  } else if (format_.json && !has_printed_) {
    write_to(stdout, report::json_line(error));
  }
  std::fflush(stdout);
  write_to(stderr, fmt::format("assay: {}\n", report::printable(message, true)));
}

}  // namespace assay::cli
