// Turns code bytes into text. Most words are filled into a template of their shape, so only shapes
// never seen before, and words that have no template, go to nvdisasm.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/cache.hpp"
#include "base/parallel.hpp"
#include "sass/disasm/inquiry.hpp"
#include "sass/disasm/nvdisasm.hpp"
#include "sass/disasm/text_cache.hpp"
#include "sass/disasm/text_template.hpp"
#include "sass/isa/terms.hpp"

namespace assay::sass {

struct CodeBytes {
  binary::Architecture arch;
  base::Bytes bytes;
  // For each word, its template or its address-free text, or nothing if it could not be decoded on
  // its own. These last until the next decode().
  std::vector<std::string_view> texts;

  // Returns the instructions, or nothing if a word could not be decoded on its own.
  [[nodiscard]] std::optional<Code> to_code() const;
};

// Makes the final texts of decoded words.
class WordPrinter {
 public:
  // `stored` is one of CodeBytes::texts. The result lasts until the next call.
  std::string_view print(std::string_view stored, Word word, std::int64_t address);

 private:
  TextBuffer buffer_ = {};
  std::string scratch_;
};

class Disassembler {
 public:
  explicit Disassembler(base::Cache cache) : cache_(std::move(cache)) {}

  // Fills in the texts, decoding whatever is new in a few large batches.
  void decode(std::span<CodeBytes> functions, const base::Progress& progress);

  // Returns the nvdisasm in use for `arch`. Raises with the remedy if there is none.
  const Nvdisasm& tool(binary::Architecture arch) { return target(arch).tool; }

 private:
  struct Target {
    Nvdisasm tool;
    Layouts layouts;
    TextCache texts;
  };
  using Inquiries = std::map<binary::Architecture, Inquiry>;

  Target& target(binary::Architecture arch);
  std::vector<CodeBytes*> find_texts(std::vector<CodeBytes*> functions) const;
  void ask(Inquiries& inquiries, const base::Progress& progress);

  base::Cache cache_;
  std::map<binary::Architecture, Target> targets_;
};

}  // namespace assay::sass
