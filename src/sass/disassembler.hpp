// Turns code bytes into text. Code repeats, so only words never seen before go to nvdisasm.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/cache.hpp"
#include "base/parallel.hpp"
#include "sass/code.hpp"
#include "sass/nvdisasm.hpp"
#include "sass/text_cache.hpp"

namespace assay::sass {

struct CodeBytes {
  binary::Architecture arch;
  base::Bytes bytes;
};

class Disassembler {
 public:
  explicit Disassembler(base::Cache cache) : cache_(std::move(cache)) {}

  // Decodes whichever words of these functions are new, in a few large batches.
  void prepare(std::span<const CodeBytes> functions, const base::Progress& progress);

  // After prepare(), safe on many threads. Nothing if a word could not be decoded on its own.
  [[nodiscard]] std::optional<Code> assemble_text(const CodeBytes& function) const;

  // After prepare(): the nvdisasm in use for `arch`.
  [[nodiscard]] const Nvdisasm& tool(binary::Architecture arch) const {
    return targets_.at(arch).tool;
  }

 private:
  struct Target {
    Nvdisasm tool;
    TextCache texts;
  };

  base::Cache cache_;
  std::map<binary::Architecture, Target> targets_;
};

}  // namespace assay::sass
