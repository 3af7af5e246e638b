// Learns the template of a shape from made-up words of that shape, and confirms it with others.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sass/disasm/layouts.hpp"

namespace assay::sass {

// nvdisasm refuses a reuse flag unless the yield bit is set and the stall is short.
constexpr WideWord ready_for_reuse(WideWord word) {
  constexpr BitField kStallAndYield = {105, 5};
  return kStallAndYield.with(word, 0x12);
}

// Returns the words that nvdisasm must decode to give the template for the shape of `example`.
std::vector<Word> probes_for(const Layouts& layouts, Word example);

// `words` are the probes, followed by any other words of their shape, and `texts` are what
// decode_anywhere() made of them. Returns the template if it gives every one of those texts, and
// otherwise an empty text.
std::string confirmed_template(const Layouts& layouts, std::span<const Word> words,
                               std::span<const std::string> texts);

}  // namespace assay::sass
