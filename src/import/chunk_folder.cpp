#include "import/chunk_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "import/facts.hpp"

namespace assay::importer {

namespace fs = std::filesystem;

fs::path chunk_folder_of(const fs::path& run) { return run.string() + ".chunks"; }

bool is_chunk_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path / kManifestFile, ignored);
}

fs::path newest_form_of(const fs::path& run) {
  const fs::path folder = chunk_folder_of(run);
  std::error_code missing;
  const bool is_newer =
      is_chunk_folder(folder) &&
      fs::last_write_time(folder / kManifestFile, missing) >= fs::last_write_time(run, missing);
  return is_newer ? folder : run;
}

// Some cluster file systems have no locks; there, the recording goes ahead.
ChunkFolderLock::ChunkFolderLock(const fs::path& run)
    : folder_(::open(chunk_folder_of(run).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
              "open " + chunk_folder_of(run).string()) {
  if (::flock(folder_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    base::fail("{}: is being recorded by another process; choose another name", run.string());
}

void remove_stale_chunks(const fs::path& run) {
  const fs::path folder = chunk_folder_of(run);
  if (!is_chunk_folder(folder)) return;
  const ChunkFolderLock lock(run);
  std::error_code error;
  fs::remove_all(folder, error);
  if (error) base::fail("{}: cannot remove: {}", folder.string(), error.message());
}

}  // namespace assay::importer
