#include "collector/python/layout.hpp"

#include "collector/libraries.hpp"

namespace assay::collector::python {
namespace {

constexpr auto kLayouts = std::to_array<Layout>({
    {"3.11.", 56, 8, 32, 48, 0, 72, 72, 184, 48, 72},
    {"3.12.", 56, 0, 0, 8, 70, 72, 68, 192, 40, 56},
    {"3.13.", 0, 72, 0, 8, 70, 72, 68, 200, 40, 56},
    {"3.14.", 0, 72, 0, 8, 74, 80, 68, 208, 40, 56},
});

}  // namespace

Interpreter Interpreter::find() {
  Interpreter found;
  const char* (*get_version)() = nullptr;
  if (!find_symbol(get_version, "Py_GetVersion")) return found;
  const std::string_view version = get_version();
  const bool is_usual = version.find("free-threading") == std::string_view::npos &&
                        find_symbol(found.thread_state, "PyGILState_GetThisThreadState") &&
                        find_symbol(found.line_of, "PyCode_Addr2Line") &&
                        find_symbol(found.code_type, "PyCode_Type");
  for (const Layout& layout : kLayouts) {
    if (is_usual && version.starts_with(layout.version)) found.layout = &layout;
  }
  if (found.layout == nullptr) found.unknown_version = version.substr(0, version.find(" ("));
  return found;
}

}  // namespace assay::collector::python
