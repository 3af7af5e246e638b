// The on-disk cache: immutable files in named groups, bounded by evicting the least recently used.
// Everything in it can be made again, so failing to write is never an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace assay::base {

class Cache {
 public:
  struct Entry {
    std::filesystem::path path;
    std::uint64_t bytes = 0;
    std::filesystem::file_time_type used;
  };

  // An empty `folder` keeps nothing.
  Cache(std::filesystem::path folder, std::uint64_t limit_bytes);

  // From ASSAY_CACHE_DIR (else XDG_CACHE_HOME, else HOME) and ASSAY_CACHE_LIMIT_MB.
  static Cache from_environment();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t limit_bytes() const { return limit_bytes_; }

  // The files of one group, or of all.
  [[nodiscard]] std::vector<Entry> entries(const std::string& group = {}) const;

  // Returns the new file, or nothing if it could not be written.
  [[nodiscard]] std::optional<std::filesystem::path> add(const std::string& group,
                                                         Bytes content) const;

  // Whether `content` is what was added as this file.
  static bool is_intact(const std::filesystem::path& path, Bytes content);
  static void mark_used(const std::filesystem::path& path);
  static void remove(const std::filesystem::path& path);

  void trim() const;
  void clear() const;

 private:
  [[nodiscard]] std::vector<Entry> files(const std::string& group,
                                         std::string_view extension) const;

  std::filesystem::path folder_;
  std::uint64_t limit_bytes_;
};

}  // namespace assay::base
