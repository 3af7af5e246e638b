#include "binary/fatbin.hpp"

#include <algorithm>
#include <optional>

namespace assay::binary {
namespace {

constexpr std::size_t kMagicSize = 4;

// Large files are walked in steps of this size, each released afterwards, to keep memory low.
constexpr std::size_t kStep = std::size_t{8} << 20;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t body_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t arch;
  std::uint32_t name_offset;
  std::uint32_t name_size;
  std::uint64_t flags;
  std::uint64_t obfuscation_key;
  std::uint64_t decompressed_size;
};
static_assert(sizeof(EntryHeader) == 64);

// This stands at an entry's `options_offset`, and says where the compiler's options are.
struct OptionsHeader {
  std::uint32_t offset;
  std::uint32_t size;
};

// This stands at the `options_offset` of a concatenated entry. The headers of its parts follow.
struct PartTable {
  std::uint32_t count;
  std::uint32_t size;
};

constexpr std::uint16_t kKindPtx = 1;
constexpr std::uint16_t kKindCubin = 2;
constexpr std::uint16_t kKindLto = 8;
constexpr std::uint16_t kKindTileIr = 0x80;
constexpr std::uint16_t kKindConcatenated = 0x100;
constexpr std::uint64_t kFlagLz4 = 0x2000;
constexpr std::uint64_t kFlagZstd = 0x8000;
constexpr std::uint64_t kFlagArchSpecific = 0x100000;
constexpr std::uint64_t kFlagFamilySpecific = 0x200000;
constexpr std::uint32_t kNewestArchitecture = 999;

void set_kind_and_target(const EntryHeader& entry, Image& image) {
  image.kind = ImageKind::kUnknown;
  if (entry.kind == kKindCubin) image.kind = ImageKind::kCubin;
  if (entry.kind == kKindPtx) image.kind = ImageKind::kPtx;
  if (entry.kind == kKindLto) image.kind = ImageKind::kLto;
  if (entry.kind == kKindTileIr) image.kind = ImageKind::kTileIr;
  image.unknown_format = image.kind == ImageKind::kUnknown
                             ? fmt::format("a fatbin entry of the unknown kind {:#x}", entry.kind)
                             : "";
  image.arch = {static_cast<int>(entry.arch)};
  if ((entry.flags & kFlagArchSpecific) != 0) image.arch.variant = 'a';
  if ((entry.flags & kFlagFamilySpecific) != 0) image.arch.variant = 'f';
}

Image image_of(const EntryHeader& entry, base::Bytes payload) {
  Image image;
  set_kind_and_target(entry, image);
  if ((entry.flags & kFlagLz4) != 0) image.compression = Compression::kLz4;
  if ((entry.flags & kFlagZstd) != 0) image.compression = Compression::kZstd;
  const bool compressed = image.compression != Compression::kNone;
  image.stored =
      compressed ? base::slice(payload, 0, entry.compressed_size, "a compressed image") : payload;
  image.size = compressed ? entry.decompressed_size : payload.size();
  image.is_obfuscated = entry.obfuscation_key != 0;
  image.opens_group = false;
  return image;
}

// A part's header has no field for its own size. It ends after its name and its options, each of
// which has a closing zero and is padded to 8 bytes.
std::uint64_t size_of_part_header(const EntryHeader& part, base::Bytes header) {
  std::uint64_t end = sizeof part;
  if (part.name_offset != 0) end = std::uint64_t{part.name_offset} + part.name_size + 1;
  if (part.options_offset != 0 && base::fits(header, part.options_offset, sizeof(OptionsHeader))) {
    const auto options = base::load<OptionsHeader>(header, part.options_offset, "options");
    end = std::max(end, std::uint64_t{options.offset} + options.size + 1);
  }
  return base::round_up(end, 8);
}

// Returns the images that `block` joins, or nothing unless the table accounts for all its bytes.
std::optional<std::vector<Image>> parts_of(const Image& block, base::Bytes table) {
  constexpr std::uint32_t kMostParts = 64;
  if (table.size() < sizeof(PartTable)) return std::nullopt;
  const auto [count, size] = base::load<PartTable>(table, 0, "a table of parts");
  if (count == 0 || count > kMostParts) return std::nullopt;
  std::vector<Image> parts;
  std::uint64_t at = sizeof(PartTable);
  std::uint64_t end_in_block = 0;
  while (parts.size() < count) {
    if (!base::fits(table, at, sizeof(EntryHeader))) return std::nullopt;
    const auto part = base::load<EntryHeader>(table, at, "a part's header");
    // A part keeps its offset in the field that holds the header's size in an entry.
    if (part.header_size != end_in_block || part.padded_size > block.size ||
        part.arch > kNewestArchitecture)
      return std::nullopt;
    Image& image = parts.emplace_back(block);
    set_kind_and_target(part, image);
    image.block_size = block.size;
    image.offset_in_block = end_in_block;
    image.size = part.padded_size;
    end_in_block += part.padded_size;
    at += size_of_part_header(part, table.substr(at));
  }
  return at == size && end_in_block == block.size ? std::optional(parts) : std::nullopt;
}

void add_entry(const EntryHeader& entry, base::Bytes header, base::Bytes payload,
               std::vector<Image>& images) {
  Image image = image_of(entry, payload);
  if (entry.kind == kKindConcatenated) {
    const base::Bytes table =
        header.substr(std::min<std::size_t>(entry.options_offset, header.size()));
    if (const auto parts = parts_of(image, table)) {
      images.insert(images.end(), parts->begin(), parts->end());
      return;
    }
    image.unknown_format = "a concatenated fatbin entry of an unknown layout";
  }
  images.push_back(std::move(image));
}

// Appends the images of the fatbin that starts `bytes`, and returns its size.
std::uint64_t read_fatbin(base::Bytes bytes, std::vector<Image>& images) {
  const auto header = base::load<FatbinHeader>(bytes, 0, "a fatbin header");
  if (header.version != 1) base::fail("fatbin version {} is not supported", header.version);
  if (header.header_size < sizeof header) base::fail("damaged: a fatbin has a bad header");
  const base::Bytes body = base::slice(bytes, header.header_size, header.body_size, "a fatbin");
  const std::size_t first = images.size();
  for (std::uint64_t at = 0; at < body.size();) {
    const auto entry = base::load<EntryHeader>(body, at, "a fatbin entry's header");
    if (entry.header_size < sizeof entry || entry.arch > kNewestArchitecture) {
      base::fail("damaged: a fatbin entry has a bad header");
    }
    const base::Bytes payload =
        base::slice(body, at + entry.header_size, entry.padded_size, "a fatbin entry");
    const std::size_t added = images.size();
    add_entry(entry, body.substr(at, entry.header_size), payload, images);
    images[added].framing_bytes = entry.header_size + payload.size() - images[added].stored.size();
    at += entry.header_size + entry.padded_size;
  }
  if (images.size() > first) {
    images[first].opens_group = true;
    images[first].framing_bytes += header.header_size;
  }
  return header.header_size + header.body_size;
}

}  // namespace

bool is_fatbin(base::Bytes bytes) {
  return bytes.starts_with(kFatbinSignature.substr(0, kMagicSize));
}

std::vector<Image> read_fatbins(base::Bytes bytes, const base::MappedFile& file) {
  std::vector<Image> images;
  std::size_t released = 0;
  for (std::size_t at = bytes.find_first_not_of('\0'); at != base::Bytes::npos;
       at = bytes.find_first_not_of('\0', at)) {
    if (!is_fatbin(bytes.substr(at))) base::fail("damaged: no fatbin starts at offset {}", at);
    at += read_fatbin(bytes.substr(at), images);
    if (at - released < kStep) continue;
    file.release(bytes.substr(released, at - released));
    released = at;
  }
  return images;
}

std::uint64_t read_fatbin_if_any(base::Bytes bytes, std::vector<Image>& images) {
  const std::size_t before = images.size();
  try {
    return read_fatbin(bytes, images);
  } catch (const Error&) {
    // Programs that handle fatbins hold the signature as a constant. But a good entry after it
    // means that this is a fatbin, and a damaged one.
    if (images.size() > before && images[before].kind != ImageKind::kUnknown) throw;
    images.resize(before);
    return 0;
  }
}

}  // namespace assay::binary
