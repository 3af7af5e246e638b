#include "base/file_stamp.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace assay::base {
namespace {

// A write through a mapping need not change a file's times. Linux refuses a lease on a file that
// may be written, and signals the holder of one when a writer comes; SIGURG is ignored by default.
bool is_open_for_writing(const std::filesystem::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  const bool is_refused = ::fcntl(file, F_SETSIG, SIGURG) == 0 &&
                          ::fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  ::close(file);
  return is_refused;
}

}  // namespace

std::optional<std::string> stamp_of(const std::filesystem::path& path) {
  // The coarsest file systems keep times in steps of two seconds.
  constexpr std::time_t kSettlingSeconds = 2;
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      std::time(nullptr) - status.st_ctim.tv_sec <= kSettlingSeconds || is_open_for_writing(path))
    return std::nullopt;
  // A program can set the time of the last write back, but not the time of the last change.
  return fmt::format("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace assay::base
