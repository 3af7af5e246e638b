#include "import/hpctoolkit/context_tree.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"

namespace assay::importer::hpctoolkit {
namespace {

using structure::Frame;
using structure::FrameKind;
using structure::NodeId;
using structure::Place;

enum class Lexical : std::uint8_t { kFunction, kLoop, kLine, kInstruction };
enum class Relation : std::uint8_t { kNested, kCall, kInlinedCall };

constexpr std::string_view kKernelPlaceholder = "<gpu kernel>";

// What the extra words of a context say.
struct Code {
  std::string_view function;
  std::string module;
  std::uint64_t offset = 0;
  Place place;
};

// Where the children of a context go. HPCToolkit puts a line between caller and callee, whereas
// here the callee has that line as its place.
struct Position {
  std::uint32_t id = 0;
  NodeId caller = structure::kRoot;
  NodeId own = structure::kRoot;
  Place place;
  bool launches = false;  // the next function is a kernel
  bool is_on_gpu = false;
};

class ContextReader {
 public:
  ContextReader(const DbFile& meta, structure::Contexts& paths) : meta_(meta), paths_(paths) {}

  ContextTree read() && {
    contexts_[0] = {.node = unattributed(structure::kNoCallPath)};
    const std::uint64_t section = meta_.section(3);
    for (const std::uint64_t entry : meta_.array(section, meta_.at<std::uint16_t>(section + 0x08),
                                                 meta_.at<std::uint8_t>(section + 0x0a), 0x20))
      add_entry_point(entry);
    while (!pending_.empty()) {
      const auto [record, above] = std::move(pending_.back());
      pending_.pop_back();
      const auto size = meta_.at<std::uint64_t>(record);
      const std::uint64_t first = meta_.pointer(record + 0x08);
      meta_.claim(first, size, 1);
      for (std::uint64_t child = first; child < first + size;
           child += 0x20 + 8 * std::uint64_t{meta_.at<std::uint8_t>(child + 0x17)})
        add_context(child, above);
    }
    return std::move(contexts_);
  }

 private:
  NodeId unattributed(std::string_view name) {
    return paths_.child(structure::kRoot, Frame::unattributed(name));
  }

  void enter(std::uint64_t record, std::uint32_t parent, Position position, bool is_idle) {
    position.id = meta_.at<std::uint32_t>(record + 0x10);
    if (!contexts_.try_emplace(position.id, Context{parent, position.own, is_idle}).second)
      base::fail("damaged: two contexts have the id {}", position.id);
    pending_.emplace_back(record, std::move(position));
  }

  void add_entry_point(std::uint64_t record) {
    constexpr std::uint16_t kUnknownEntry = 0;
    constexpr std::uint16_t kMainThread = 1;
    const auto kind = meta_.at<std::uint16_t>(record + 0x14);
    Position position = {.own = contexts_[0].node};
    if (kind == kUnknownEntry) {
      position.caller = position.own = unattributed(structure::kCutStack);
    } else if (kind != kMainThread) {
      position.caller = position.own = paths_.child(
          structure::kRoot, {FrameKind::kFunction, std::string(meta_.text(record + 0x18))});
    }
    enter(record, 0, position, false);
  }

  [[nodiscard]] std::string module_at(std::uint64_t offset) const {
    const std::uint64_t module = meta_.pointer(offset);
    const std::string_view path = module == 0 ? "" : meta_.text(module + 0x08);
    return std::string(path.substr(path.rfind('/') + 1));
  }

  [[nodiscard]] Code code_of(std::uint64_t record) const {
    const auto flags = meta_.at<std::uint8_t>(record + 0x14);
    std::uint64_t word = record + 0x20;
    Code code;
    if ((flags & 1U) != 0) {
      if (const std::uint64_t function = meta_.pointer(word); function != 0) {
        code = {meta_.text(function), module_at(function + 0x08),
                meta_.at<std::uint64_t>(function + 0x10)};
      }
      word += 8;
    }
    if ((flags & 2U) != 0) {
      const std::uint64_t file = meta_.pointer(word);
      // Code without a line table has line 0 of a made-up file.
      if (const auto line = meta_.at<std::uint32_t>(word + 8); file != 0 && line != 0)
        code.place = {std::string(meta_.text(file + 0x08)), line};
      word += 16;
    }
    if ((flags & 4U) != 0) {
      code.module = module_at(word);
      code.offset = meta_.at<std::uint64_t>(word + 8);
    }
    return code;
  }

  // HPCToolkit writes "MPI_Send [libmpi.so]" for a function of a library, and "solve(int)" in C++.
  static Frame function_frame(const Code& code) {
    std::string_view name = code.function;
    if (const std::size_t tag = name.rfind(" ["); name.ends_with(']') && tag != std::string::npos)
      name = name.substr(0, tag);
    if (name.ends_with(") const")) name.remove_suffix(6);
    if (!name.ends_with("operator()")) name = binary::without_signature(name);
    if (name.empty()) return Frame::unnamed(code.module, code.offset);
    return {FrameKind::kFunction, std::string(name), code.module};
  }

  Position below_function(const Code& code, Relation relation, const Position& above) {
    Frame frame = function_frame(code);
    frame.place = above.place;
    if (frame.name == "<partial call paths>") {
      const NodeId cut = unattributed(structure::kCutStack);
      return {.caller = cut, .own = cut};
    }
    if (frame.name == kKernelPlaceholder) {
      frame.kind = FrameKind::kKernel;
      return {0, above.caller, paths_.child(above.caller, frame), above.place, true};
    }
    if (above.launches) {
      frame = {FrameKind::kKernel, frame.name, "", frame.place};
    } else if (relation == Relation::kInlinedCall) {
      frame.kind = FrameKind::kInlined;
    } else if (above.is_on_gpu) {
      frame.kind = FrameKind::kDeviceFunction;
    } else if (frame.name.starts_with("<gpu copy") || frame.name == "<gpu memset>") {
      frame.kind = FrameKind::kTransfer;
    }
    const NodeId node = paths_.child(above.caller, frame);
    return {.caller = node, .own = node, .is_on_gpu = above.is_on_gpu || above.launches};
  }

  void add_context(std::uint64_t record, const Position& above) {
    const auto relation = static_cast<Relation>(meta_.at<std::uint8_t>(record + 0x15));
    const auto lexical = static_cast<Lexical>(meta_.at<std::uint8_t>(record + 0x16));
    const Code code = code_of(record);
    Position position = above;
    // Without hpcstruct's output, a callee is only a line or an instruction that was called.
    if (lexical == Lexical::kFunction || relation != Relation::kNested)
      position = below_function(code, relation, above);
    if (lexical == Lexical::kLoop && !position.launches) {
      const std::string name = code.place.file.empty() && code.offset != 0
                                   ? fmt::format("loop at {:#x}", code.offset)
                                   : "loop";
      position.caller = position.own =
          paths_.child(position.caller, {FrameKind::kLoop, name, "", code.place});
    } else if (lexical == Lexical::kLine && !position.launches) {
      position.place = code.place;
      if (!code.place.file.empty())
        position.own = paths_.child(position.caller, Frame::line_at(code.place));
    } else if (lexical == Lexical::kInstruction) {
      position.own = paths_.child(
          position.own,
          {FrameKind::kInstruction, fmt::format("{:#x}", code.offset), "", position.place});
    }
    enter(record, above.id, std::move(position),
          code.function == "<no activity>" || contexts_[above.id].is_idle);
  }

  const DbFile& meta_;
  structure::Contexts& paths_;
  ContextTree contexts_;
  std::vector<std::pair<std::uint64_t, Position>> pending_;  // records with children to read
};

}  // namespace

ContextTree read_contexts(const DbFile& meta, structure::Contexts& paths) {
  return ContextReader(meta, paths).read();
}

}  // namespace assay::importer::hpctoolkit
