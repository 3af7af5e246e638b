#include "collector/python/sites.hpp"

#include <ranges>

#include "collector/digest.hpp"
#include "collector/python/line_table.hpp"
#include "collector/python/memory.hpp"

namespace assay::collector::python {
namespace {

using chunk::NoteKind;

constexpr std::size_t kUsualDepth = 40;
constexpr std::size_t kDeepestSite = 512;
constexpr std::string_view kModuleCaller = "Module._wrapped_call_impl";

}  // namespace

template <class Memory>
Address Sites::top_frame(Address thread, Memory& memory) const {
  if (thread == 0) return 0;
  const Layout& layout = *python_.layout;
  return memory.read((layout.c_frame == 0 ? thread : memory.read(thread + layout.c_frame)) +
                     layout.frame);
}

// Visits the innermost frame first. Returns false if the frames are not consistent.
template <class Memory, class Visit>
bool Sites::for_each_frame(Address thread, Memory& memory, const Visit& visit) const {
  const Layout& layout = *python_.layout;
  const Address module_caller = module_caller_.load(std::memory_order_relaxed);
  Address frame = top_frame(thread, memory);
  for (std::size_t depth = 0; frame != 0 && depth < kDeepestSite;
       ++depth, frame = memory.read(frame + layout.previous)) {
    if (layout.owner != 0 &&
        memory.template read<std::uint8_t>(frame + layout.owner) >= kFirstNativeOwner)
      continue;
    const Address code = memory.read(frame + layout.code) & ~kReferenceTag;
    if (memory.read(code + kType) != python_.code_type) return false;
    const bool calls_module = std::is_same_v<Memory, OwnMemory> && code == module_caller;
    visit(Frame{code, memory.read(frame + kInstruction),
                calls_module ? memory.read(frame + layout.locals) & ~kReferenceTag : 0});
  }
  return true;
}

// A freed object's address is used again, so the digest also takes in what each one points to.
template <class Memory>
std::uint32_t Sites::find(Address thread, Memory& memory) {
  constexpr std::size_t kMostRemembered = 1 << 18;
  std::uint64_t digest = 0;
  std::vector<Frame> frames;
  frames.reserve(kUsualDepth);
  const bool is_whole = for_each_frame(thread, memory, [&](const Frame& frame) {
    frames.push_back(frame);
    mix(digest, frame.instruction ^ memory.read(frame.code + kLineTable) << 16 ^
                    memory.read(frame.code + kQualifiedName) << 32);
    if (frame.module != 0) mix(digest, frame.module ^ memory.read(frame.module + kType) << 16);
  });
  if (!is_whole || frames.empty()) return 0;
  std::unique_lock lock(mutex_);
  if (const auto known = by_digest_.find(digest); known != by_digest_.end()) return known->second;
  if (by_digest_.size() > kMostRemembered) by_digest_.clear();
  const Address module_caller = module_caller_;
  const std::uint32_t site = describe(frames, memory);
  if (module_caller == module_caller_) return by_digest_[digest] = site;
  lock.unlock();
  return find(thread, memory);  // now with the modules
}

template <class Memory>
std::uint32_t Sites::describe(const std::vector<Frame>& frames, Memory& memory) {
  const Layout& layout = *python_.layout;
  std::uint32_t site = 0;
  for (const Frame& frame : std::views::reverse(frames)) {
    std::string name;
    std::string file;
    if (!append_text(name, layout, memory.read(frame.code + kQualifiedName), memory) ||
        !append_text(file, layout, memory.read(frame.code + kFileName), memory))
      return 0;
    if (name == file) continue;  // the interpreter's own shim
    if (name == kModuleCaller && module_caller_ == 0) {
      module_caller_ = frame.code;
      return 0;
    }
    if (frame.module != 0) site = step(site, module_function(frame.module, memory), 0);
    const auto offset =
        static_cast<std::int64_t>(frame.instruction - frame.code - layout.first_instruction);
    site = step(site, function_number(name, file), line_at(layout, frame.code, offset, memory));
  }
  return site;
}

// Modules are named as torch.profiler names them: by type, and in the order first seen.
template <class Memory>
std::uint32_t Sites::module_function(Address module, Memory& memory) {
  const std::string type =
      pointer_to<const char>(memory.read(memory.read(module + kType) + kTypeName));
  std::map<Address, std::size_t>& numbers = modules_[type];
  const std::size_t number = numbers.try_emplace(module, numbers.size()).first->second;
  return function_number(type + "_" + std::to_string(number), "");
}

std::uint32_t Sites::function_number(const std::string& name, const std::string& file) {
  const auto [entry, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
  if (is_new) journal_.note({NoteKind::kSiteFunction, 0, 0, name, file});
  return entry->second;
}

std::uint32_t Sites::step(std::uint32_t parent, std::uint32_t function, std::uint32_t line) {
  const std::uint64_t place = std::uint64_t{function} << 32 | line;
  const auto [entry, is_new] = steps_.try_emplace({parent, place}, steps_.size() + 1);
  if (is_new) journal_.note({NoteKind::kSite, parent, static_cast<std::int64_t>(place)});
  return entry->second;
}

Address Sites::own_position() const {
  const OwnMemory memory;
  const Address frame = top_frame(own_thread(), memory);
  return frame == 0 ? 0 : frame ^ memory.read(frame + kInstruction) << 16;
}

std::uint32_t Sites::own_site() {
  OwnMemory memory;
  return can_read() ? find(own_thread(), memory) : 0;
}

std::uint32_t Sites::site_of(Address thread) {
  CopiedMemory memory;
  return find(thread, memory);
}

}  // namespace assay::collector::python
