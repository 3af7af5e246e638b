// Writes one self-contained HTML page about binaries, runs, diffs and check results.
#pragma once

#include "analysis/check/check_source.hpp"
#include "report/format/format.hpp"

namespace assay::report {

class ServedTimeline;

struct PageRequest {
  std::vector<std::string> files;
  std::filesystem::path output = "report.html";
  std::string title;
  bool is_diff = false;  // compares the two files
  bool has_sources = true;

  // These options apply to binaries.
  std::vector<std::string> archs;
  std::vector<std::string> kernels;
  std::vector<std::string> patterns;
  std::optional<binary::Shape> block;
  program::CodeChoice code = program::CodeChoice::kMachine;

  // These options apply to runs.
  std::string range;
  bool any_thread = false;
  bool own_thread = false;
  bool folds = true;  // the frames of frameworks
  std::string from;
  std::string to;
  std::string ranks;
  std::vector<std::string> hidden;
  std::vector<std::string> collapsed;

  analysis::CheckSource checks;  // what a check file applies to

  // If given, this receives the events of the one file, a run, and the page asks its server for
  // them.
  ServedTimeline* served = nullptr;

  [[nodiscard]] run::Scope open_scope(const std::string& file) const;
};

struct WrittenPage {
  std::size_t bytes = 0;
  std::vector<std::string> summarised;
  std::vector<std::string> doubts;
  std::vector<std::string> sources;  // the files whose text it holds
};

// Writes the file, atomically.
WrittenPage write_page(const PageRequest& request, const base::Progress& progress);

// Reports what was written, as JSON or as text with one message a line.
std::string render_written(const WrittenPage& page, const std::filesystem::path& path,
                           const Format& format);

}  // namespace assay::report
