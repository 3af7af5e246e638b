#include "program/packed.hpp"

#include <map>

#include "base/packing.hpp"

namespace assay::program {

using binary::Function;
using binary::Image;

namespace {

// Each of these hands the members of a record to `use`. They name every member, so that a new one
// does not compile until it has been thought of here.
template <class Record, class Use>
void use_members(Record& record, Use& use) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, binary::Architecture>) {
    auto& [number, variant, isa] = record;
    use(number, variant, isa);
  } else if constexpr (std::is_same_v<Type, Image>) {
    auto& [kind, arch, compression, stored, size, block_size, offset_in_block, block_id, framing,
           superseded, is_obfuscated, opens_group, unknown_format, name, member, file, section,
           kernel_names, compiled_for] = record;
    use(kind, arch, compression, stored, size, block_size, offset_in_block, block_id, framing,
        superseded, is_obfuscated, opens_group, unknown_format, name, member, file, section,
        kernel_names, compiled_for);
  } else if constexpr (std::is_same_v<Type, Function>) {
    auto& [mangled, arch, toolkit, virtual_arch, is_kernel, is_linked, image, index, code_bytes,
           code_start, instructions, entry_offset, warp_size, spans_two_units, resources,
           frame_bytes, calls_itself, has_dynamic_stack, barriers, attributes, launch_of_others,
           subroutines, references, callees] = record;
    use(mangled, arch, toolkit, virtual_arch, is_kernel, is_linked, image, index, code_bytes,
        code_start, instructions, entry_offset, warp_size, spans_two_units, resources, frame_bytes,
        calls_itself, has_dynamic_stack, barriers, attributes, subroutines, references, callees);
  } else if constexpr (std::is_same_v<Type, binary::Resources>) {
    auto& [registers, stack, shared, local, constants, amd_scalar, amd_accumulator, amd_spilled,
           amd_spilled_scalar, intel_stack] = record;
    use(registers, stack, shared, local, constants);
  } else if constexpr (std::is_same_v<Type, binary::Subroutine>) {
    auto& [mangled, offset] = record;
    use(mangled, offset);
  } else {
    auto& [offset, type, symbol, addend] = record;
    use(offset, type, symbol, addend);
  }
}

using ConstantBanks = std::map<int, std::uint64_t>;

class RecordPacker {
 public:
  explicit RecordPacker(base::Bytes file = {}) : file_(file) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (add(values), ...);
  }

  template <class T>
  std::string pack(std::span<const T> items) {
    add_all(items);
    return packer_.bytes();
  }

 private:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      packer_.add(static_cast<std::int64_t>(value));
    } else {
      use_members(value, *this);
    }
  }
  void add(const std::string& text) { packer_.add(text); }
  void add(base::Bytes part) {
    (*this)(part.empty() ? 0 : part.data() - file_.data(), part.size());
  }
  void add(const ConstantBanks& banks) {
    add(banks.size());
    for (const auto& [bank, bytes] : banks) (*this)(bank, bytes);
  }
  template <class T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }
  template <class T>
  void add(const std::vector<T>& items) {
    add_all(std::span(items));
  }
  template <class T>
  void add_all(std::span<const T> items) {
    add(items.size());
    for (const T& item : items) add(item);
  }

  base::Bytes file_;
  base::Packer packer_;
};

class RecordUnpacker {
 public:
  explicit RecordUnpacker(base::Bytes packed, base::Bytes file = {}) : file_(file), in_(packed) {}

  template <class... Values>
  void operator()(Values&... values) {
    (take(values), ...);
  }

 private:
  template <class T>
  void take(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(in_.number());
    } else {
      use_members(value, *this);
    }
  }
  void take(std::string& text) { text = in_.text(); }
  void take(base::Bytes& part) {
    const auto offset = static_cast<std::uint64_t>(in_.number());
    part = base::slice(file_, offset, static_cast<std::uint64_t>(in_.number()), "an image");
  }
  void take(ConstantBanks& banks) {
    for (std::size_t left = in_.count(); left > 0; --left)
      take(banks[static_cast<int>(in_.number())]);
  }
  template <class T>
  void take(std::optional<T>& value) {
    value.reset();
    if (in_.number() != 0) take(value.emplace());
  }
  template <class T>
  void take(std::vector<T>& items) {
    items.resize(in_.count());
    for (T& item : items) take(item);
  }

  base::Bytes file_;
  base::Unpacker in_;
};

}  // namespace

std::string pack_images(std::span<const Image> images, base::Bytes file) {
  return RecordPacker(file).pack(images);
}

std::vector<Image> unpack_images(base::Bytes packed, base::Bytes file) {
  std::vector<Image> images;
  RecordUnpacker(packed, file)(images);
  std::map<std::uint64_t, std::uint64_t> ids_in_this_process;
  for (Image& image : images) {
    if (image.block_id != 0)
      image.block_id =
          ids_in_this_process.try_emplace(image.block_id, binary::new_block_id()).first->second;
  }
  return images;
}

std::string pack_cubin_functions(std::span<const Function> functions) {
  return RecordPacker().pack(functions);
}

std::vector<Function> unpack_cubin_functions(base::Bytes packed) {
  std::vector<Function> functions;
  RecordUnpacker{packed}(functions);
  return functions;
}

}  // namespace assay::program
