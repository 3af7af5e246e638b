#include "report/units.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace assay::report {
namespace {

std::string scaled(std::int64_t amount, double step, const std::array<std::string_view, 4>& units) {
  auto value = static_cast<double>(amount);
  std::size_t unit = 0;
  for (; std::abs(value) >= step && unit + 1 < units.size(); ++unit) value /= step;
  int decimals = 0;
  if (unit > 0 && std::abs(value) < 100) decimals = std::abs(value) < 10 ? 2 : 1;
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

}  // namespace

std::string duration_text(std::int64_t nanoseconds) {
  return scaled(nanoseconds, 1000, {"ns", "us", "ms", "s"});
}

std::string size_text(std::int64_t bytes) {
  return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB"});
}

}  // namespace assay::report
