#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "assay/error.hpp"

namespace assay::base {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// Runs `work`, and puts `subject` (a file, a member, a kernel) in front of any error it raises.
template <class Work>
decltype(auto) about(std::string_view subject, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

}  // namespace assay::base
