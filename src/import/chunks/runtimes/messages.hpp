// Writes a process's messages and collectives of MPI, with the calls that posted and completed
// them.
#pragma once

#include "import/chunks/notes.hpp"

namespace assay::importer {

// One writer serves all the processes of a recording. Add a process's calls first.
class MessageWriter {
 public:
  explicit MessageWriter(run::Writer& writer) : writer_(writer) {}

  void write(const ChunkFile& file, const Notes& notes, run::ProcessWriter& out);

 private:
  run::Writer& writer_;
  std::map<std::string, std::size_t, std::less<>> communicators_;
};

}  // namespace assay::importer
