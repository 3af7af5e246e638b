#include "collector/opencl/driver.hpp"

#include <algorithm>

namespace assay::collector::opencl {
namespace {

constinit std::array<Function, kEntryCount> functions = {{
#define ASSAY_OPENCL_CALL(name, layout, action) {CallName(#name), layout, Action::action},
#define ASSAY_OPENCL_BLANK() {CallName(""), ""},
#include "collector/opencl/calls.inc"
#undef ASSAY_OPENCL_CALL
#undef ASSAY_OPENCL_BLANK
}};

std::array<std::atomic<void*>, kEntryCount> in_table = {};
std::array<std::atomic<void*>, kEntryCount> in_loader = {};

}  // namespace

Function& function_at(Entry entry) { return functions[static_cast<std::size_t>(entry)]; }

void use_dispatch_table(void* const* table, std::size_t size) {
  std::copy_n(table, std::min(size, kEntryCount), in_table.begin());
}

void* below_layer(Entry entry) { return in_table[static_cast<std::size_t>(entry)]; }

int ask(Entry entry, const Arguments& arguments) {
  constexpr int kInvalidOperation = -59;
  void* real = below_layer(entry);
  if (real == nullptr) {
    std::atomic<void*>& known = in_loader[static_cast<std::size_t>(entry)];
    if (known == nullptr) known = find_beyond_guest(function_at(entry).name.text().data());
    real = known;
  }
  return real == nullptr ? kInvalidOperation : static_cast<int>(call_with(real, arguments));
}

std::string text_info(Entry entry, Word object, Word question) {
  std::size_t size = 0;
  ask(entry, {object, question, 0, 0, as_word(&size)});
  std::string text(size, '\0');
  ask(entry, {object, question, size, as_word(text.data())});
  return text.substr(0, text.find('\0'));
}

}  // namespace assay::collector::opencl
