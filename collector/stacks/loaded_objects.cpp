#include "collector/stacks/loaded_objects.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <string_view>

#include "collector/libraries.hpp"

namespace assay::collector {
namespace {

// This mirrors dl_find_object, so that older C libraries can build and load the collector.
struct FoundObject {
  std::uint64_t flags;
  Address start;
  Address end;
  const link_map* map;
  Address unwind_table;
  std::array<std::uint64_t, 16> reserved;
};

int (*find_object)(Address, FoundObject*) = nullptr;

// These fields follow each other in the private part of a link_map.
struct HeaderFields {
  Address table;
  Address entry_point;
  std::uint16_t count;
};

// An old loader keeps two things to itself that are needed here. No offset is assumed: each is
// found by looking for the values that dl_iterate_phdr() reports.
struct OldLoader {
  const link_map* program = nullptr;
  std::size_t header_fields = 0;  // their offset in a link_map

  // The loader counts the objects that it has ever loaded, and those that it has now. These are all
  // the words that held either number, so a chance match only causes needless copies of the list.
  std::array<std::uint32_t*, 64> counters = {};
  std::size_t counter_count = 0;

  [[nodiscard]] std::uint64_t version() const {
    std::uint64_t digest = 0;
    for (std::uint32_t* counter : std::span(counters).first(counter_count))
      digest = (digest + std::atomic_ref(*counter).load()) * 0x9e3779b97f4a7c15;
    return digest;
  }
};

OldLoader old_loader;

bool find_header_fields(const dl_phdr_info& program) {
  constexpr std::size_t kLongestMap = 1024;
  for (std::size_t at = sizeof(link_map); at < kLongestMap; at += sizeof(Address)) {
    HeaderFields fields = {};
    if (copy_if_mapped(fields, reinterpret_cast<Address>(old_loader.program) + at) &&
        pointer_to(fields.table) == program.dlpi_phdr && fields.count == program.dlpi_phnum) {
      old_loader.header_fields = at;
      return true;
    }
  }
  return false;
}

bool find_counters(std::span<std::uint32_t> state, std::uint32_t ever_loaded) {
  std::uint32_t loaded = 0;
  for (const link_map* map = old_loader.program; map != nullptr; map = map->l_next) ++loaded;
  for (std::uint32_t& word : state) {
    if (word != loaded && word != ever_loaded) continue;
    if (old_loader.counter_count == old_loader.counters.size()) return false;
    old_loader.counters.at(old_loader.counter_count++) = &word;
  }
  return old_loader.counter_count >= 2 && std::ranges::count(state, loaded) > 0 &&
         std::ranges::count(state, ever_loaded) > 0;
}

bool study_old_loader() {
  std::uint32_t* first = nullptr;
  const ElfW(Sym)* symbol = nullptr;
  Dl_info unused = {};
  void* program = ::dlopen(nullptr, RTLD_LAZY);
  if (!find_symbol(first, "_rtld_global") ||
      ::dladdr1(first, &unused, reinterpret_cast<void**>(const_cast<ElfW(Sym)**>(&symbol)),
                RTLD_DL_SYMENT) == 0 ||
      symbol == nullptr || program == nullptr ||
      ::dlinfo(program, RTLD_DI_LINKMAP, static_cast<void*>(&old_loader.program)) != 0)
    return false;
  std::span state(first, symbol->st_size / sizeof *first);
  // The list cannot change during the callback, whose first object is the program.
  return ::dl_iterate_phdr(
             [](dl_phdr_info* info, std::size_t, void* words) {
               return find_header_fields(*info) &&
                              find_counters(*static_cast<decltype(state)*>(words),
                                            static_cast<std::uint32_t>(info->dlpi_adds))
                          ? 1
                          : -1;
             },
             &state) == 1;
}

// `fields` is a copy of `*map`, which may have been freed. Returns nothing unless the object's
// headers agree with it.
std::optional<LoadedObject> describe(const link_map* map, const link_map& fields) {
  HeaderFields headers = {};
  if (!copy_if_mapped(headers, reinterpret_cast<Address>(map) + old_loader.header_fields))
    return std::nullopt;
  constexpr Address kPage = 4096;
  LoadedObject object = {{~Address{0}, 0}, 0, map};
  Address dynamic = 0;
  std::array<ElfW(Phdr), 16> buffer = {};
  for (std::size_t done = 0; done < headers.count; done += buffer.size()) {
    const auto segments = std::span(buffer).first(std::min(buffer.size(), headers.count - done));
    if (!copy_if_mapped(std::as_writable_bytes(segments), headers.table + done * sizeof buffer[0]))
      return std::nullopt;
    for (const ElfW(Phdr) & segment : segments) {
      const Address first = fields.l_addr + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic = first;
      if (segment.p_type == PT_GNU_EH_FRAME) object.unwind_table = first;
      if (segment.p_type != PT_LOAD) continue;
      // The kernel leaves gaps between the segments of the program and of the loader, and other
      // libraries come to lie there. So the range ends with the code.
      const bool is_code = (segment.p_flags & PF_X) != 0;
      if (is_code) object.range.end = first + segment.p_memsz;
      if (is_code || map != old_loader.program)
        object.range.first = std::min(object.range.first, first / kPage * kPage);
    }
  }
  if (dynamic == 0 || pointer_to(dynamic) != fields.l_ld) return std::nullopt;
  return object;
}

}  // namespace

bool LoadedObjects::prepare() {
  static const bool kIsPrepared = find_symbol(find_object, "_dl_find_object") || study_old_loader();
  return kIsPrepared;
}

std::uint64_t LoadedObjects::stamp_at(Address address) {
  if (find_object == nullptr) return old_loader.version();
  FoundObject found;
  if (find_object(address, &found) != 0) return 0;
  return std::hash<std::string_view>()(found.map->l_name) + found.unwind_table;
}

// Returns false if an object was unloaded under it, so that the rest of the list was out of reach.
bool LoadedObjects::copy_list() {
  copy_.clear();
  const link_map* previous = nullptr;
  link_map fields = {};
  for (const link_map* map = old_loader.program; map != nullptr; map = fields.l_next) {
    if (!copy_if_mapped(fields, reinterpret_cast<Address>(map)) || fields.l_prev != previous)
      return false;
    if (const auto object = describe(map, fields)) copy_.push_back(*object);
    previous = map;
  }
  return true;
}

// An object that is on this thread's stack stays loaded throughout, so none that comes or goes
// meanwhile can hold the address. A copy that was disturbed may thus lack the answer, but cannot
// give a wrong one.
std::optional<LoadedObject> LoadedObjects::find(Address address) {
  if (find_object != nullptr) {
    FoundObject found;
    if (find_object(address, &found) != 0) return std::nullopt;
    return LoadedObject{{found.start, found.end}, found.unwind_table, found.map};
  }
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (const std::uint64_t version = old_loader.version(); version != copied_version_) {
      copied_version_.reset();
      if (copy_list() && old_loader.version() == version) copied_version_ = version;
    }
    for (const LoadedObject& object : copy_) {
      if (object.range.holds(address)) return object;
    }
    if (copied_version_) break;
  }
  return std::nullopt;
}

}  // namespace assay::collector
