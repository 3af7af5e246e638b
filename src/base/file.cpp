#include "base/file.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <set>
#include <span>

#include "base/descriptor.hpp"

namespace assay::base {

namespace fs = std::filesystem;

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open");
  struct stat status = {};
  if (::fstat(file.number(), &status) != 0) fail_with_errno("read");
  if (S_ISDIR(status.st_mode)) fail("is a folder, not a file");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) fail("is a device, not a file");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    unmapped_ = file.read_to_end();
    bytes_ = unmapped_;
    return;
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (mapping == MAP_FAILED) fail_with_errno("map");
  mapping_ = mapping;
  bytes_ = {static_cast<const char*>(mapping), size};
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) ::munmap(mapping_, bytes_.size());
}

void MappedFile::release(Bytes part) const {
  if (mapping_ == nullptr || part.empty()) return;
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
  if (!fits(bytes_, offset, part.size())) return;
  const std::size_t start = offset / page * page;
  ::madvise(static_cast<char*>(mapping_) + start, offset + part.size() - start, MADV_DONTNEED);
}

std::string read_file(const fs::path& path) {
  return about(path.string(), [&] { return std::string(MappedFile(path).bytes()); });
}

namespace {

void replace_through_draft(const fs::path& path, Bytes content, Durability durability) {
  std::random_device random;
  const fs::path draft =
      path.parent_path() / fmt::format(".assay-{:x}{:x}.tmp", random(), random());
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                        "write");
  try {
    file.write(content);
    if (durability == Durability::kSynced && ::fsync(file.number()) != 0) fail_with_errno("write");
    if (::rename(draft.c_str(), path.c_str()) != 0) fail_with_errno("write");
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

void collect_matches(const fs::path& at, std::span<const fs::path> parts,
                     std::set<fs::path>& found) {
  std::error_code ignored;
  if (parts.empty()) {
    if (fs::is_regular_file(at, ignored)) found.insert(at);
    return;
  }
  const std::string& part = parts.front().native();
  if (part.find_first_of("*?[") == std::string::npos) {
    collect_matches(at / part, parts.subspan(1), found);
    return;
  }
  const fs::path folder = at.empty() ? "." : at;
  if (!fs::is_directory(folder, ignored)) return;
  const bool spans_folders = part == "**";
  if (spans_folders) collect_matches(at, parts.subspan(1), found);
  // A folder that cannot be listed might hold a match, so it is an error and not an empty list.
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) fail("{}: cannot list: {}", folder.string(), error.message());
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().filename();
    if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    const bool descends =
        spans_folders && entry.is_directory(ignored) && !entry.is_symlink(ignored);
    if (descends) {
      collect_matches(at / name, parts, found);
    } else if (!spans_folders || parts.size() == 1) {
      collect_matches(at / name, parts.subspan(1), found);
    }
  }
}

}  // namespace

void write_atomically(const fs::path& path, Bytes content, Durability durability) {
  about(path.string(), [&] {
    std::error_code ignored;
    if (!fs::exists(path, ignored)) {
      replace_through_draft(path, content, durability);
    } else if (fs::is_regular_file(path, ignored)) {
      const fs::path target = fs::canonical(path, ignored);
      replace_through_draft(target.empty() ? path : target, content, durability);
    } else {
      // Renaming over /dev/null or a pipe would destroy it.
      Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC), "write").write(content);
    }
  });
}

std::vector<fs::path> expand_glob(const fs::path& folder, const std::string& pattern) {
  std::error_code ignored;
  if (fs::is_regular_file(folder / pattern, ignored)) return {folder / pattern};
  const fs::path whole(pattern);
  const std::vector<fs::path> parts(whole.begin(), whole.end());
  std::set<fs::path> found;
  collect_matches(folder, parts, found);
  return {found.begin(), found.end()};
}

}  // namespace assay::base
