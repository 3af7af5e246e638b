#include "collector/stacks/python_frames.hpp"

#include "collector/digest.hpp"

namespace assay::collector {
namespace {

constexpr Address kIsEntry = 68;
constexpr Address kPreviousCFrame = 16;
constexpr std::size_t kMostRemembered = 1 << 16;

}  // namespace

PythonFrames::PythonFrames(CodeTable& codes, std::pmr::memory_resource* pool)
    : codes_(codes), frames_(pool), woven_(pool), text_(pool), known_(pool) {}

// A frame that is being set up or torn down may hold anything, and is then left out.
void PythonFrames::add(Address frame, SafeMemory& memory) {
  const Address code = memory.read(frame + layout_->code) & ~python::kReferenceTag;
  if (memory.read(code + python::kType) != python_.code_type || memory.read(code) == 0 ||
      !memory.is_readable(code, layout_->first_instruction) ||
      memory.read(memory.read(code + python::kLineTable)) == 0)
    return;
  const auto offset = static_cast<std::int64_t>(memory.read(frame + python::kInstruction) - code -
                                                layout_->first_instruction);
  const Address name = memory.read(code + python::kQualifiedName);
  const Address file = memory.read(code + python::kFileName);
  const bool is_shim = name == file;
  if (offset < -2 || offset >= 2 * memory.read<std::int64_t>(code + python::kLength) || is_shim)
    return;
  // A freed code object's address is used again, so the key also takes in what it points to.
  const Key key = {code + offset, name, file, memory.read(code + python::kLineTable),
                   memory.read<std::uint32_t>(code + layout_->first_line)};
  auto known = known_.find(key);
  if (known == known_.end()) {
    text_.clear();
    if (!python::append_text(text_, *layout_, name, memory)) return;
    text_ += '\0';
    if (!python::append_text(text_, *layout_, file, memory)) return;
    const int line = python_.line_of(code, static_cast<int>(offset));
    if (known_.size() > kMostRemembered) known_.clear();
    known = known_
                .emplace(key, StackFrame{codes_.python_function(text_),
                                         static_cast<std::uint64_t>(std::max(line, 0))})
                .first;
  }
  frames_.push_back(known->second);
}

// Each entry into the interpreter leaves something on the native stack, which places its frames.
void PythonFrames::collect(SafeMemory& memory) {
  frames_.clear();
  const Address thread = layout_ == nullptr ? 0 : python_.thread_state();
  if (thread == 0) return;
  Address holder = layout_->c_frame == 0 ? thread : memory.read(thread + layout_->c_frame);
  std::size_t placed = 0;
  const auto place = [&](Address on_stack) {
    while (placed < frames_.size()) frames_[placed++].top = on_stack;
  };
  Address frame = memory.read(holder + layout_->frame);
  for (std::size_t count = 0; frame != 0 && count < kDeepestStack; ++count) {
    if (layout_->owner == 0) {
      add(frame, memory);
      if (memory.read<std::uint8_t>(frame + kIsEntry) != 0) {
        place(holder);
        holder = memory.read(holder + kPreviousCFrame);
      }
    } else if (memory.read<std::uint8_t>(frame + layout_->owner) >= python::kFirstNativeOwner) {
      place(frame);
    } else {
      add(frame, memory);
    }
    frame = memory.read(frame + layout_->previous);
  }
  if (frame != 0) frames_.push_back({chunk::kCutCode});
  place(0);
}

const Stack& PythonFrames::woven_into(const Stack& native, SafeMemory& memory) {
  collect(memory);
  if (frames_.empty()) return woven_ = native;
  woven_.clear();
  auto next = frames_.begin();
  for (const StackFrame& frame : native) {
    while (next != frames_.end() && next->top < frame.top) woven_.push_back(*next++);
    if (!frame.is_interpreter) woven_.push_back(frame);
  }
  woven_.insert(woven_.end(), next, frames_.end());
  return woven_;
}

std::uint64_t PythonFrames::digest(SafeMemory& memory) {
  collect(memory);
  std::uint64_t digest = 0;
  for (const StackFrame& frame : frames_) {
    mix(digest, std::uint64_t{frame.code} << 32 | frame.offset);
    mix(digest, frame.top);
  }
  return digest;
}

}  // namespace assay::collector
