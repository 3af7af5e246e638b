#include "import/hpctoolkit/db_file.hpp"

namespace assay::importer::hpctoolkit {

DbFile::DbFile(const std::filesystem::path& path, std::string_view tag, std::string_view footer)
    : file_(path) {
  const base::Bytes bytes = file_.bytes();
  if (!bytes.starts_with(kMagic) || !bytes.substr(kMagic.size()).starts_with(tag))
    base::fail("does not start as this file of HPCToolkit does");
  if (const int major = at<std::uint8_t>(0x0e); major != 4)
    base::fail("is of version {} of HPCToolkit's format, and Assay reads version 4", major);
  if (!bytes.ends_with(footer)) base::fail("truncated or damaged: its footer is missing");
}

std::uint64_t DbFile::pointer(std::uint64_t offset) const {
  const auto target = at<std::uint64_t>(offset);
  if (target > file_.bytes().size())
    base::fail("damaged: the pointer at offset {} leads past the end", offset);
  return target;
}

std::uint64_t DbFile::section(std::uint64_t number) const {
  const std::uint64_t start = pointer(0x18 + 16 * number);
  if (start == 0) base::fail("damaged: its section {} is missing", number);
  return start;
}

std::string_view DbFile::text(std::uint64_t offset) const {
  const std::uint64_t start = pointer(offset);
  return start == 0 ? "" : base::load_string(file_.bytes(), start, "a name");
}

std::vector<std::uint64_t> DbFile::array(std::uint64_t offset, std::uint64_t count,
                                         std::uint64_t stride, std::uint64_t least_stride) const {
  if (count == 0) return {};
  if (stride < least_stride) base::fail("damaged: an array has items of only {} bytes", stride);
  const std::uint64_t start = pointer(offset);
  claim(start, count, stride);
  std::vector<std::uint64_t> items;
  for (std::uint64_t item = 0; item < count; ++item) items.push_back(start + item * stride);
  return items;
}

base::Bytes DbFile::claim(std::uint64_t start, std::uint64_t count, std::uint64_t stride) const {
  const base::Bytes bytes = file_.bytes();
  if (count > (bytes.size() - claimed_) / stride)
    base::fail("damaged: its arrays are larger than the file");
  claimed_ += count * stride;
  return base::slice(bytes, start, count * stride, "an array");
}

}  // namespace assay::importer::hpctoolkit
