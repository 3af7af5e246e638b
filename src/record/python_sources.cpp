#include "record/python_sources.hpp"

#include "base/file.hpp"
#include "structure/ownership.hpp"

namespace assay::record {

void keep_python_sources(run::Writer& writer, const std::filesystem::path& folder) {
  constexpr std::uintmax_t kLargestFile = 1 << 20;
  constexpr std::uintmax_t kMostBytes = 16 << 20;
  std::set<std::string> files;
  for (const structure::Frame& frame : writer.paths().frames()) {
    if (frame.place.file.ends_with(".py")) files.insert(frame.place.file);
  }
  std::uintmax_t kept = 0;
  for (const std::string& file : files) {
    if (structure::is_framework_file(file)) continue;
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(folder / file, error);
    if (error || size > kLargestFile || kept + size > kMostBytes) continue;
    std::string text;
    try {
      text = base::read_file(folder / file);
    } catch (const Error&) {
      continue;  // such as a file that only the program's user may read
    }
    writer.add_file("source", file, text);
    kept += size;
  }
}

}  // namespace assay::record
