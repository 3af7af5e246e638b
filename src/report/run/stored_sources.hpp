// Quotes source lines from the files that a run holds.
#pragma once

#include "report/format/source_text.hpp"
#include "run/run.hpp"

namespace assay::report {

// Returns a reader that prefers the run's own copy of a file to the one on this machine, which may
// have changed since. The run must outlive it.
inline SourceText stored_sources(const run::Run& run) {
  return SourceText([&run](const std::string& file) {
    run::SqlStatement row =
        run.database().query("SELECT content FROM files WHERE kind = 'source' AND name = ?", file);
    return row.next() ? source_lines(row.text(0)) : read_source_lines(file);
  });
}

}  // namespace assay::report
