#pragma once

#include <string>
#include <string_view>

#include "report/terminal.hpp"

namespace assay::report {

struct Format {
  bool json = false;
  Style style;
};

// {"error": message}
std::string error_json(std::string_view message);

}  // namespace assay::report
