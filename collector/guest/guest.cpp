#include "collector/guest/guest.hpp"

#include <cstdlib>

#include "collector/libraries.hpp"
#include "collector/stacks/shield.hpp"

namespace assay::collector {
namespace {

FindHost load_collector() noexcept {
  FindHost find = nullptr;
  const char* path = std::getenv(chunk::kCollectorVariable);
  if (void* library = path == nullptr ? nullptr : ::dlopen(path, RTLD_NOW))
    find_symbol(find, kFindHostName, library);
  return find;
}

// The libraries that come before the guest have had their turn, and so are passed over.
void* find_in_private_libraries(const char* name) {
  const std::string own = file_holding(reinterpret_cast<const void*>(&find_host));
  bool is_later = false;
  for (const std::string& path : loaded_libraries()) {
    void* library = is_later ? ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    is_later = is_later || path.ends_with(own);
    if (library == nullptr) continue;
    if (void* found = nullptr; find_symbol(found, name, library)) return found;
    ::dlclose(library);
  }
  return nullptr;
}

}  // namespace

// A guest has no session of its own to tell, and each of its searches has a result for failure.
void report_internal_error() noexcept {}

Host* find_host(chunk::Runtime runtime) noexcept {
  static const FindHost kFind = load_collector();
  return kFind == nullptr ? nullptr : kFind(runtime);
}

void* find_beyond_guest(const char* name) noexcept {
  void* found = nullptr;
  shielded([&] {
    if (!find_symbol(found, name, RTLD_NEXT)) found = find_in_private_libraries(name);
  });
  return found;
}

std::string file_holding(const void* address) {
  Dl_info module = {};
  if (::dladdr(address, &module) == 0 || module.dli_fname == nullptr) return {};
  const std::string_view path = module.dli_fname;
  return std::string(path.substr(path.rfind('/') + 1));
}

void write_call(Host& host, const chunk::Call& call, std::uint32_t path) {
  if (call.correlation == 0) return;
  host.add(chunk::Type::kCalls, call);
  if (path != 0) host.add(chunk::Type::kCallPaths, chunk::CallPath{call.correlation, path});
}

}  // namespace assay::collector
