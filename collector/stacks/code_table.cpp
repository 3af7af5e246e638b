#include "collector/stacks/code_table.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include "collector/output_file.hpp"

namespace assay::collector {
namespace {

using chunk::NoteKind;

std::string_view build_id_among(AddressRange notes, SafeMemory& memory) {
  const auto padded = [](Address size) { return (size + 3) / 4 * 4; };
  if (!memory.is_readable(notes.first, notes.end - notes.first)) return {};
  for (Address at = notes.first; notes.holds(at, sizeof(Elf64_Nhdr));) {
    const auto note = memory.read<Elf64_Nhdr>(at);
    const Address content = at + sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        notes.holds(content, note.n_descsz))
      return {pointer_to<const char>(content), note.n_descsz};
    at = content + padded(note.n_descsz);
  }
  return {};
}

std::string_view build_id_of(const Module& module, bool is_program, SafeMemory& memory) {
  const auto header = memory.read<Elf64_Ehdr>(module.range.first);
  // A program with gaps between its segments is found one segment at a time.
  const Address table = is_program ? ::getauxval(AT_PHDR) : module.range.first + header.e_phoff;
  const std::size_t count = is_program ? ::getauxval(AT_PHNUM) : header.e_phnum;
  for (std::size_t at = 0; at < count; ++at) {
    const auto segment = memory.read<Elf64_Phdr>(table + at * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_NOTE) continue;
    const Address first = module.bias + segment.p_vaddr;
    if (const auto id = build_id_among({first, first + segment.p_memsz}, memory); !id.empty())
      return id;
  }
  return {};
}

}  // namespace

CodeTable::CodeTable(std::pmr::string& notes)
    : notes_(notes),
      objects_(notes.get_allocator().resource()),
      modules_(notes.get_allocator()),
      python_functions_(notes.get_allocator()) {}

const Module* CodeTable::module_at(Address address, SafeMemory& memory) {
  const std::optional<LoadedObject> object = objects_.find(address);
  if (!object) return nullptr;
  const LoadedObject& found = *object;
  const std::string_view name = found.map->l_name;
  for (auto [at, last] = modules_.equal_range(found.range.first); at != last; ++at) {
    const auto& [module, its_name] = at->second;
    if (module.range.end == found.range.end && module.unwind_table == found.unwind_table &&
        its_name == name)
      return &module;
  }
  const std::string_view path = absolute_path(found.map->l_name);
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const Module module = {next_number_++,
                         found.range,
                         found.map->l_addr,
                         found.unwind_table,
                         found.range.first == ::getauxval(AT_BASE),
                         file.starts_with("python") || file.starts_with("libpython")};
  add_note(notes_, {.kind = NoteKind::kModule, .a = module.number}, path,
           build_id_of(module, name.empty(), memory));
  Loaded loaded = {module, std::pmr::string(name, notes_.get_allocator())};
  return &modules_.emplace(found.range.first, std::move(loaded))->second.module;
}

std::string_view CodeTable::absolute_path(const char* loaded_as) {
  std::string_view name = loaded_as;
  if (name.empty()) {
    // The first is gone once the main thread has ended, and the second may name an emulator.
    for (const char* link : {"/proc/self/exe", "/proc/thread-self/exe"}) {
      const ssize_t size = ::readlink(link, path_.data(), path_.size());
      if (size > 0) return {path_.data(), static_cast<std::size_t>(size)};
    }
    name = pointer_to<const char>(::getauxval(AT_EXECFN));
  }
  if (name.find("/libassay_") != std::string_view::npos) {
    // Assay may preload its libraries through links, which are gone when the frames are named.
    const ssize_t size = ::readlink(loaded_as, path_.data(), path_.size());
    if (size > 0 && path_.front() == '/') return {path_.data(), static_cast<std::size_t>(size)};
  }
  const bool is_relative = !name.starts_with('/') && name.find('/') != std::string_view::npos;
  if (!is_relative || ::getcwd(path_.data(), PATH_MAX) == nullptr) return name;
  const std::size_t size = std::strlen(path_.data()) + 1;
  path_.at(size - 1) = '/';
  return {path_.data(), size + name.copy(&path_.at(size), path_.size() - size)};
}

std::uint32_t CodeTable::python_function(const std::pmr::string& name_and_file) {
  const auto [entry, is_new] = python_functions_.try_emplace(name_and_file, next_number_);
  if (is_new) {
    const std::string_view both = name_and_file;
    const std::size_t gap = both.rfind('\0');
    add_note(notes_, {.kind = NoteKind::kPythonFunction, .a = next_number_++}, both.substr(0, gap),
             both.substr(gap + 1));
  }
  return entry->second;
}

}  // namespace assay::collector
