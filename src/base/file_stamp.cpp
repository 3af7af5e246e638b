#include "base/file_stamp.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <ctime>

namespace assay::base {

std::optional<std::string> stamp_of(const std::filesystem::path& path) {
  // The coarsest file systems keep times in steps of two seconds.
  constexpr std::time_t kSettlingSeconds = 2;
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      std::time(nullptr) - status.st_ctim.tv_sec <= kSettlingSeconds)
    return std::nullopt;
  // A program can set the time of the last write back, but not the time of the last change.
  return fmt::format("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace assay::base
