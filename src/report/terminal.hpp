// Colour and aligned tables for plain text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace assay::report {

enum class Tone : std::uint8_t { kStrong, kFaint, kGood, kBad, kDoubt };

struct Style {
  bool colour = false;

  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;
};

// Replaces control characters and invalid UTF-8, which could forge lines or drive a terminal.
std::string printable(std::string_view text, bool keep_newlines = false);

// One line for each.
std::string warnings(const std::vector<std::string>& messages, const Style& style);

class Table {
 public:
  explicit Table(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void add(std::vector<std::string> cells);

  // Columns of numbers are aligned to the right.
  [[nodiscard]] std::string render(const Style& style, std::size_t indent = 0) const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace assay::report
