#include "base/cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace assay::base {

namespace fs = std::filesystem;

namespace {

// The user may name a folder that holds other things, so only files with these endings below this
// subfolder are ever deleted.
constexpr std::string_view kSubfolder = "assay-entries";
constexpr std::string_view kEntryExtension = ".entry";
constexpr std::string_view kDraftExtension = ".tmp";

fs::path default_folder() {
  if (const auto folder = environment("ASSAY_CACHE_DIR")) return *folder;
  if (const auto folder = environment("XDG_CACHE_HOME")) return fs::path(*folder) / "assay";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache/assay";
  return {};
}

std::string file_name_for(Bytes content) {
  return fmt::format("{:016x}{}", hash(content), kEntryExtension);
}

}  // namespace

Cache::Cache(fs::path folder, std::uint64_t limit_bytes)
    : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

Cache Cache::from_environment() {
  const std::string text = environment("ASSAY_CACHE_LIMIT_MB").value_or("1024");
  const auto megabytes = parse_integer(text);
  if (!megabytes || *megabytes < 0 || *megabytes >= std::int64_t{1} << 40) {
    fail("ASSAY_CACHE_LIMIT_MB must be a whole number of megabytes, not '{}'", text);
  }
  return {default_folder(), static_cast<std::uint64_t>(*megabytes) << 20};
}

std::vector<Cache::Entry> Cache::files(const std::string& group, std::string_view extension) const {
  std::vector<Entry> found;
  if (folder_.empty()) return found;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder_ / kSubfolder / group, error), end;
       !error && at != end; at.increment(error)) {
    if (at->path().extension() != extension) continue;
    // Another process may have evicted the file since it was listed.
    std::error_code gone;
    const std::uint64_t bytes = at->file_size(gone);
    if (!gone) found.push_back({at->path(), bytes, at->last_write_time(gone)});
  }
  return found;
}

std::vector<Cache::Entry> Cache::entries(const std::string& group) const {
  return files(group, kEntryExtension);
}

std::optional<fs::path> Cache::add(const std::string& group, Bytes content) const {
  if (folder_.empty() || content.size() > limit_bytes_) return std::nullopt;
  fs::path path = folder_ / kSubfolder / group / file_name_for(content);
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  try {
    write_atomically(path, content, Durability::kUnsynced);
  } catch (const Error&) {
    return std::nullopt;
  }
  return path;
}

bool Cache::is_intact(const fs::path& path, Bytes content) {
  return path.filename() == file_name_for(content);
}

void Cache::mark_used(const fs::path& path) {
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

void Cache::remove(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

void Cache::trim() const {
  // A draft this old was left by a killed process.
  const auto stale = fs::file_time_type::clock::now() - std::chrono::minutes(10);
  for (const Entry& draft : files({}, kDraftExtension)) {
    if (draft.used < stale) remove(draft.path);
  }
  std::vector<Entry> all = entries();
  std::ranges::sort(all, std::greater(), &Entry::used);
  std::uint64_t kept = 0;
  for (const Entry& entry : all) {
    if (kept + entry.bytes > limit_bytes_) {
      remove(entry.path);
      ::rmdir(entry.path.parent_path().c_str());  // if that was the last entry of its group
    } else {
      kept += entry.bytes;
    }
  }
}

void Cache::clear() const {
  for (const std::string_view extension : {kEntryExtension, kDraftExtension}) {
    for (const Entry& file : files({}, extension)) {
      std::error_code error;
      fs::remove(file.path, error);
      if (error) fail("{}: cannot remove: {}", file.path.string(), error.message());
    }
  }
}

}  // namespace assay::base
