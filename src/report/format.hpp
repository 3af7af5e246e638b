#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "report/terminal.hpp"

namespace assay::report {

struct Format {
  bool json = false;
  Style style;
};

// Takes a long result piece by piece.
using Sink = std::function<void(std::string_view)>;

// {"error": message}
std::string error_json(std::string_view message);

}  // namespace assay::report
