#include "structure/frame.hpp"

#include <algorithm>
#include <array>

namespace assay::structure {
namespace {

constexpr auto kKindNames = std::to_array<std::string_view>(
    {"root", "function", "python", "inlined", "range", "call", "capture", "kernel",
     "device_function", "transfer", "unattributed", "loop", "line", "instruction", "module",
     "operator"});

}  // namespace

std::string_view name_of(FrameKind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

FrameKind frame_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) base::fail("damaged: a frame is of the unknown kind '{}'", name);
  return static_cast<FrameKind>(found - kKindNames.begin());
}

std::string Place::text() const {
  return file.empty() ? "" : fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line);
}

void Frame::pack(base::Packer& out) const {
  out.add(static_cast<std::int64_t>(kind));
  out.add(name);
  out.add(module);
  out.add(place.file);
  out.add(place.line);
  out.add(is_estimate ? 1 : 0);
}

Frame Frame::unpack(base::Unpacker& in) {
  return {static_cast<FrameKind>(in.place(kKindNames.size())),
          std::string(in.text()),
          std::string(in.text()),
          {std::string(in.text()), in.number()},
          in.number() != 0};
}

}  // namespace assay::structure
