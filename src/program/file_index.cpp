#include "program/file_index.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/file_stamp.hpp"
#include "base/process.hpp"
#include "program/packed.hpp"

namespace assay::program {
namespace {

// A smaller file is read in a few milliseconds.
constexpr std::uint64_t kSmallestIndexed = std::uint64_t{4} << 20;

// The wanted cubins of one architecture, which share an entry of the cache.
struct CubinGroup {
  std::vector<std::size_t> places;  // in the list of wanted images
  std::string name;
  std::unique_ptr<base::MappedFile> entry;
};

std::vector<CubinGroup> cubin_groups(std::span<const binary::Image> images,
                                     std::span<const std::size_t> wanted) {
  std::map<binary::Architecture, CubinGroup> by_arch;
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    const binary::Image& image = images[wanted[place]];
    if (image.kind != binary::ImageKind::kCubin || image.arch.isa != binary::Isa::kSass) continue;
    CubinGroup& group = by_arch[image.arch];
    group.places.push_back(place);
    group.name += fmt::format("{} ", wanted[place]);
  }
  std::vector<CubinGroup> groups;
  groups.reserve(by_arch.size());
  for (auto& [arch, group] : by_arch) groups.push_back(std::move(group));
  return groups;
}

// An entry holds the size and the packed functions of each cubin.
std::string entry_for(const CubinGroup& group, std::span<const FileIndex::Functions> found) {
  constexpr std::size_t kUsualRest = 256;
  std::size_t room = 0;
  for (const std::size_t place : group.places) {
    for (const binary::Function& function : found[place])
      room += function.mangled.size() + function.attributes.size() + kUsualRest;
  }
  std::string entry;
  entry.reserve(room);
  for (const std::size_t place : group.places) {
    const std::string packed = pack_cubin_functions(found[place]);
    entry.append(base::bytes_of(std::uint64_t{packed.size()})).append(packed);
  }
  return entry;
}

bool lies_within(base::Bytes part, base::Bytes whole) {
  return part.empty() ||
         (std::less_equal()(whole.data(), part.data()) &&
          std::less_equal()(part.data() + part.size(), whole.data() + whole.size()));
}

}  // namespace

FileIndex::FileIndex(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  if (std::filesystem::file_size(path_, error) < kSmallestIndexed || error) return;
  cache_ = base::Cache::from_environment();
  if (cache_.folder().empty() || cache_.limit_bytes() == 0) return;
  file_stamp_ = base::stamp_of(path_);
  // Another build of Assay may read more from the same file.
  own_stamp_ = base::stamp_of(base::own_file());
}

// The path may have come to name another file than the one that was opened.
bool FileIndex::is_in_use() const {
  return file_stamp_ && own_stamp_ && file_stamp_ == base::stamp_of(path_);
}

base::CacheSlot FileIndex::slot(std::string_view part) const {
  return {cache_, "index",
          fmt::format("{}\n{}\n{}\n{}", ASSAY_VERSION, own_stamp_.value_or(""),
                      file_stamp_.value_or(""), part)};
}

std::vector<binary::Image> FileIndex::images(
    base::Bytes file, const std::function<std::vector<binary::Image>()>& find) const {
  if (!is_in_use()) return find();
  // Images are named after the file.
  const base::CacheSlot cached = slot("images of " + path_.filename().string());
  if (const auto entry = cached.read()) return unpack_images(entry->bytes(), file);
  std::vector<binary::Image> found = find();
  const auto is_in_file = [&](const binary::Image& image) {
    return lies_within(image.stored, file);
  };
  if (std::ranges::all_of(found, is_in_file) && is_in_use()) cached.write(pack_images(found, file));
  return found;
}

std::vector<FileIndex::Functions> FileIndex::functions(
    std::span<const binary::Image> images, std::span<const std::size_t> wanted,
    const base::Progress& progress, const std::function<Functions(std::size_t)>& read) const {
  std::vector<CubinGroup> groups;
  if (is_in_use()) groups = cubin_groups(images, wanted);
  std::vector<base::Bytes> packed(wanted.size());
  base::parallel_for(groups.size(), [&](std::size_t index) {
    CubinGroup& group = groups[index];
    group.entry = slot(group.name).read();
    if (!group.entry) return;
    base::Bytes rest = group.entry->bytes();
    for (const std::size_t place : group.places) {
      const auto size = base::load<std::uint64_t>(rest, 0, "a cached index");
      packed[place] = base::slice(rest, sizeof size, size, "a cached index");
      rest.remove_prefix(sizeof size + size);
    }
  });

  std::vector<Functions> found(wanted.size());
  base::parallel_for(wanted.size(), progress, "Reading cubins", [&](std::size_t place) {
    found[place] =
        packed[place].empty() ? read(wanted[place]) : unpack_cubin_functions(packed[place]);
  });

  std::erase_if(groups, [](const CubinGroup& group) { return group.entry != nullptr; });
  if (groups.empty() || !is_in_use()) return found;
  base::parallel_for(groups.size(), [&](std::size_t index) {
    slot(groups[index].name).write(entry_for(groups[index], found));
  });
  return found;
}

}  // namespace assay::program
