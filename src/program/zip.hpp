// Reads the members of a zip archive, such as a wheel, one after another.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace assay::program {

bool is_zip(base::Bytes start);

// Whether an archive follows something else, as it follows a script in Python's .pyz files.
bool ends_as_zip(base::Bytes file);

class ZipReader {
 public:
  struct Member {
    std::string name;
    std::uint64_t size = 0;  // once unpacked
  };

  explicit ZipReader(const std::filesystem::path& path);

  // Moves to the next member, or returns nothing after the last. Folders are members too.
  std::optional<Member> next();

  // Returns up to `most` further bytes of the member, and none at its end. Raises if the member is
  // encrypted or damaged.
  std::string read(std::size_t most);

 private:
  std::unique_ptr<void, int (*)(void*)> archive_;
  bool has_begun_ = false;
  bool is_member_open_ = false;
  bool is_encrypted_ = false;
  std::uint64_t unread_ = 0;
};

}  // namespace assay::program
