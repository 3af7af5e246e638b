// Converts a recording's calls and launches while its program still runs.
//
// A thread imports the growing folder again and again, and keeps only the blocks of calls and
// launches, whose rows take most of the time to write. The last import is an ordinary one, which
// finds most of its blocks in place. So the run is the same as without this, and the chunks stay
// whole until it is written.
#pragma once

#include <functional>
#include <thread>

#include "run/writer.hpp"

namespace assay::importer {

class EarlyConversion {
 public:
  // Messages call the run `output`.
  EarlyConversion(std::filesystem::path folder, std::filesystem::path output);
  EarlyConversion(const EarlyConversion&) = delete;
  EarlyConversion& operator=(const EarlyConversion&) = delete;
  ~EarlyConversion();

  // Does what write_run() does. `fill` must import the folder.
  void finish(const std::function<void(run::Writer&)>& fill, const run::Finisher& finisher);

 private:
  void follow();
  [[nodiscard]] bool convert_so_far(std::uintmax_t bytes);
  void stop();
  void abandon();

  std::filesystem::path folder_;
  std::filesystem::path output_;
  std::filesystem::path draft_;  // in the folder, so that whatever removes that removes this
  std::optional<run::Writer> writer_;
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace assay::importer
