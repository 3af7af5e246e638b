// Turns a process's events of OpenMP into ranges, and into who worked for whom.
#pragma once

#include "import/chunks/notes.hpp"
#include "import/chunks/path_namer.hpp"

namespace assay::importer {

class OpenMpLog {
 public:
  // Adds the ranges to `notes`, with their final paths. `namer` is null if there are no stacks.
  OpenMpLog(const ChunkFile& file, Notes& notes, std::int64_t origin, PathNamer* namer,
            const structure::Contexts& paths);

  [[nodiscard]] const run::Teams& teams() const { return teams_; }

  // Returns the stack, together with the path of the region that the thread was working for.
  [[nodiscard]] PathNamer::Stack placed(std::uint32_t stack, run::Tid tid, run::Time time) const {
    const run::Teams::Membership* member = teams_.at(tid, time);
    return {stack, member == nullptr ? structure::kRoot : member->path};
  }

  // Returns how many workers of this thread's largest team had no region to work in.
  [[nodiscard]] std::int64_t idle_workers(run::Tid tid, run::Time time) const;

 private:
  class Reader;

  struct Opener {
    struct Region {
      run::Time start;
      run::Time end;
      std::uint32_t threads;
    };
    std::vector<Region> outermost;
    std::uint32_t most_threads = 1;
  };

  run::Teams teams_;
  std::unordered_map<run::Tid, Opener> openers_;
};

}  // namespace assay::importer
