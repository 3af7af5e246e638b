// Shortens the names of functions that are shown together, so that they can still be told apart.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay::binary {

// Returns the name without its arguments' namespaces, parameters and the template arguments that
// say least, as in "elementwise_kernel<128, 4, MulFunctor<float>, ...>". Returns none if that
// exceeds `width`.
std::optional<std::string> gist_of(std::string_view name, std::size_t width);

class ShortNames {
 public:
  ShortNames() = default;
  // A name that is demangled already stands for itself.
  explicit ShortNames(const std::vector<std::string>& mangled_names);

  // Returns the shortened name. Where that is another function's too, the text at which the two
  // differ follows it: "gemm<config<...> > [...stage<190>, float> >(float*)]".
  [[nodiscard]] std::string of(const std::string& mangled) const;

 private:
  std::map<std::string, std::string> by_mangled_;
};

}  // namespace assay::binary
