// What stands behind the public handles.
#pragma once

#include <mutex>

#include "assay/binary.hpp"
#include "match/pattern.hpp"
#include "sass/selection.hpp"

namespace assay {

struct Pattern::Impl {
  match::Pattern pattern;
};

struct Binary::Impl {
  explicit Impl(const std::filesystem::path& path) : program(path) {}

  std::mutex mutex;  // around any use of `program`
  sass::Program program;
};

struct Kernel::Impl {
  std::shared_ptr<Binary::Impl> binary;
  sass::FunctionList functions;
};

Instruction public_instruction(std::uint32_t offset, std::string_view text);

}  // namespace assay
