// Reads the text that cuobjdump, nvdisasm or `assay sass` printed.
#pragma once

#include <string_view>
#include <vector>

#include "binary/line_table.hpp"
#include "sass/code.hpp"

namespace assay::sass {

struct ListedFunction {
  binary::Function function;
  Code code;
  binary::SourceMap source;
};

// Empty if the text holds no SASS. Raises on a line it cannot read and on a listing cut short.
std::vector<ListedFunction> parse_listing(std::string_view text);

}  // namespace assay::sass
