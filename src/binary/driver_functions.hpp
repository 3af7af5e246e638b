// Names the functions that the driver supplies as it loads a program. They are not the user's code.
#pragma once

#include "base/text.hpp"

namespace assay::binary {

// Whether this is printf, malloc or free. A kernel can spend most of its time in those.
inline bool is_driver_service(std::string_view callee) {
  return base::has_item("vprintf malloc free", callee);
}

inline bool is_driver_function(std::string_view callee) {
  return is_driver_service(callee) || base::has_item("__assertfail __profile", callee) ||
         callee.starts_with("__cuda_syscall");
}

}  // namespace assay::binary
