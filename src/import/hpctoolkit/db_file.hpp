// Reads one file of an HPCToolkit database, in which a pointer is an offset from the file's start.
#pragma once

#include "base/file.hpp"

namespace assay::importer::hpctoolkit {

constexpr std::string_view kMagic = "HPCTOOLKIT";

class DbFile {
 public:
  // Raises unless the file is whole, of version 4, and has this tag and footer.
  DbFile(const std::filesystem::path& path, std::string_view tag, std::string_view footer);

  template <class T>
  [[nodiscard]] T at(std::uint64_t offset) const {
    return base::load<T>(file_.bytes(), offset, "a field");
  }
  [[nodiscard]] std::uint64_t pointer(std::uint64_t offset) const;
  [[nodiscard]] std::uint64_t section(std::uint64_t number) const;

  // Returns the text that the pointer at `offset` names, which is empty for a null pointer.
  [[nodiscard]] std::string_view text(std::uint64_t offset) const;

  // Returns the offsets of the items of the array that the pointer at `offset` names.
  [[nodiscard]] std::vector<std::uint64_t> array(std::uint64_t offset, std::uint64_t count,
                                                 std::uint64_t stride,
                                                 std::uint64_t least_stride) const;

  // Notes that these bytes are about to be read. Arrays do not overlap, so this raises once more
  // has been read than the file holds, and a small damaged file cannot take long.
  base::Bytes claim(std::uint64_t start, std::uint64_t count, std::uint64_t stride) const;

 private:
  base::MappedFile file_;
  mutable std::uint64_t claimed_ = 0;
};

}  // namespace assay::importer::hpctoolkit
