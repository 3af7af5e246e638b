// Prints a command's results on standard output, and messages and progress on standard error.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include "base/parallel.hpp"
#include "report/format/json_writer.hpp"

namespace assay::cli {

class Console {
 public:
  // `colour` is "auto", "always" or "never".
  Console(bool json, const std::string& colour);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  // From now on, a terminal shows the current base::Task of any command that has proved long.
  void show_tasks();

  [[nodiscard]] const report::Format& format() const { return format_; }

  // Returns a callback that draws a bar, but only on a terminal and once the work has proved long.
  base::Progress progress();

  // Shows a line on a terminal, until another or any other output takes its place.
  void show_status(std::string_view line);

  void print(std::string_view text);
  report::Sink sink() {
    return [this](std::string_view text) { print(text); };
  }

  // Puts each line on standard error, after the program's name.
  void tell(std::string_view lines);

  // Prints one item of the list {"key": [...]}, which stays open until finish() or fail().
  void print_json_item(std::string_view key, std::string_view item);

  void finish();

  // Reports an error. With --json, standard output still gets exactly one object.
  void fail(std::string_view message);

 private:
  void draw_bar(std::string_view task, std::size_t done, std::size_t total);
  void draw_task();
  void erase_bar();

  report::Format format_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_drawn_;
  std::mutex mutex_;
  bool has_open_bar_ = false;  // of progress()
  bool has_status_ = false;
  bool has_told_ = false;
  std::optional<report::JsonWriter> open_list_;
  bool has_printed_ = false;
  std::jthread ticker_;
};

}  // namespace assay::cli
