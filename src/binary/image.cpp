#include "binary/image.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "base/apportion.hpp"
#include "base/text.hpp"

namespace assay::binary {
namespace {

constexpr std::uint64_t kRoomyBuffer = std::uint64_t{64} << 20;

bool decompress(const Image& image, char* out, std::uint64_t out_size) {
  const base::Bytes in = image.stored;
  if (image.compression == Compression::kLz4) {
    // The data is a raw block, without LZ4's frame.
    const int size = static_cast<int>(out_size);
    return LZ4_decompress_safe(in.data(), out, static_cast<int>(in.size()), size) == size;
  }
  if (image.compression == Compression::kZlib) {
    uLongf size = out_size;
    return uncompress(reinterpret_cast<Bytef*>(out), &size,
                      reinterpret_cast<const Bytef*>(in.data()), in.size()) == Z_OK &&
           size == out_size;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  return ZSTD_decompressDCtx(kContext.get(), out, out_size, in.data(), in.size()) == out_size;
}

}  // namespace

std::uint64_t new_block_id() {
  static std::atomic<std::uint64_t> blocks_seen = 0;
  return ++blocks_seen;
}

Image whole_image(ImageKind kind, Architecture arch, base::Bytes bytes) {
  return {.kind = kind, .arch = arch, .stored = bytes, .size = bytes.size()};
}

Image unknown_image(std::string_view format, base::Bytes bytes) {
  Image image = whole_image(ImageKind::kUnknown, {}, bytes);
  image.unknown_format = format;
  return image;
}

std::uint64_t stored_bytes_of(const Image& image) {
  const std::uint64_t stored = image.stored.size();
  if (image.block_size == 0) return stored;
  return base::scaled(stored, image.offset_in_block + image.size, image.block_size) -
         base::scaled(stored, image.offset_in_block, image.block_size);
}

std::string format_of(const Image& image) {
  constexpr std::array kFormats = {"machine code", "PTX", "link-time (LTO) code", "Tile IR"};
  return image.kind == ImageKind::kUnknown ? image.unknown_format
                                           : kFormats.at(static_cast<std::size_t>(image.kind));
}

std::string remedy_for(const Image& image) {
  if (image.kind == ImageKind::kUnknown && image.arch.isa == Isa::kIntel && image.kernel_names)
    return "compile it ahead of time, as with -fsycl-targets=spir64_gen, and select those GPUs";
  if (image.kind == ImageKind::kUnknown && image.arch.isa == Isa::kIntel)
    return "name the linked program, or what `ocloc compile --format zebin` makes for an Xe GPU";
  if (image.kind == ImageKind::kLto ||
      (image.kind == ImageKind::kUnknown && image.arch.number != 0))
    return "name the linked program instead";
  if (image.kind == ImageKind::kUnknown && !image.file.empty())
    return "name the files that matter, as in FOLDER/FILE or WHEEL/FILE";
  if (image.kind == ImageKind::kUnknown)
    return "name the linked program, or cubins that `assay extract` or cuobjdump takes out";
  return fmt::format("compile it with -arch={}", image.arch.name());
}

std::string_view kind_name_of(const Image& image) {
  if (image.kind != ImageKind::kCubin) return image.kind == ImageKind::kPtx ? "ptx" : "other";
  if (image.arch.isa == Isa::kAmd) return "hsaco";
  return image.arch.isa == Isa::kIntel ? "zebin" : "cubin";
}

std::string_view name_of(Compression compression) {
  constexpr std::array kNames = {"none", "lz4", "zstd", "zlib"};
  return kNames.at(static_cast<std::size_t>(compression));
}

base::Bytes ImageBuffer::load(const Image& image) {
  base::Bytes bytes = image.stored;
  if (image.is_obfuscated) return bytes;
  if (image.compression != Compression::kNone) {
    const std::uint64_t size = std::max(image.size, image.block_size);
    if (size > kLargestImage || image.stored.size() > kLargestImage) {
      base::fail("claims to hold {} bytes, over the limit of 1 GiB", size);
    }
    const bool is_held = std::exchange(held_block_, 0) == image.block_id && image.block_id != 0;
    if (size > capacity_) {
      // Untouched pages cost nothing, while each new buffer has to be faulted in again.
      const std::uint64_t wanted = std::max(size, std::min(size * 16, kRoomyBuffer));
      storage_.reset();
      capacity_ = 0;
      storage_ = std::make_unique_for_overwrite<char[]>(wanted);  // NOLINT(*-avoid-c-arrays)
      capacity_ = wanted;
    }
    if (!is_held && !decompress(image, storage_.get(), size)) {
      base::fail("damaged: its {} data does not decompress", name_of(image.compression));
    }
    held_block_ = image.block_id;
    bytes = {storage_.get(), size};
  }
  bytes = base::slice(bytes, image.offset_in_block, image.size, "a concatenated image");
  return image.kind == ImageKind::kPtx ? base::take_until(bytes, '\0') : bytes;
}

}  // namespace assay::binary
