// Reduces a long C++ name to the parts that say what it does, such as the functor of a kernel.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace assay::binary {

// Returns the name without namespaces, parameters and the template arguments that say least, as in
// "elementwise_kernel<128, 4, MulFunctor<float>, ...>". Returns none if that exceeds `width`.
std::optional<std::string> gist_of(std::string_view name, std::size_t width);

}  // namespace assay::binary
