// Divides the bytes of one image among its functions and its tables.
#pragma once

#include <string>
#include <vector>

#include "program/program.hpp"

namespace assay::analysis {

struct ImagePart {
  std::string mangled;      // empty unless the part is a function
  std::string_view label;   // says what any other part is
  std::uint64_t bytes = 0;  // as the file stores them; in a compressed image, in proportion
  std::uint64_t unpacked_bytes = 0;
  std::string source;  // the file that defines the function, if the line table says

  // These two are 0 unless the part is machine code.
  std::uint64_t code_digest = 0;
  std::uint64_t shared_constants_digest = 0;
};

struct DividedImage {
  std::vector<ImagePart> parts;
  std::string source;       // the file that was compiled, if a symbol gives it away
  bool was_linked = false;  // by the device linker, from any number of sources
};

enum class ImageDetail : std::uint8_t { kWhole, kFunctions, kSources };

// The parts add up to all that the image takes in its file, with its headers.
DividedImage divide_image(const program::Program& program, std::size_t image, ImageDetail detail);

}  // namespace assay::analysis
