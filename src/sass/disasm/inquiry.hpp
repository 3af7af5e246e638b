// Gathers what nvdisasm must be asked about the unknown words of one architecture, and turns its
// answers into entries of the cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sass/disasm/layouts.hpp"
#include "sass/disasm/text_table.hpp"
#include "sass/disasm/word_set.hpp"

namespace assay::sass {

// The cache holds this for a shape whose template the probes did not confirm.
constexpr std::string_view kNoTemplate = "\3";

class Inquiry {
 public:
  explicit Inquiry(const Layouts& layouts) : layouts_(&layouts) {}

  // Asks for the template of the word's shape, or for its own text if it has no shape.
  void add_shape_of(Word word);

  // Asks for the word's own text, unless an earlier round did.
  void add_alone(Word word);

  // Returns the words to decode for all that was added since the last round.
  std::span<const Word> start_round();

  // Takes the texts of those words. The entries point into `texts`, and into this object.
  std::vector<TextTable::Entry> finish_round(std::span<const std::string> texts);

 private:
  struct Shape {
    Word key;
    std::vector<Word> examples;  // a few words, which its template must also get right
    std::size_t begin = 0;       // its probes and then its examples are [begin, end) of words_
    std::size_t end = 0;
    std::string stored;
  };

  void add_example(Word word);

  const Layouts* layouts_;
  WordSet shape_keys_;
  std::vector<Shape> shapes_;
  std::size_t finished_shapes_ = 0;
  WordSet text_keys_;
  std::vector<Word> words_;  // first those that go alone
  std::size_t alone_ = 0;
};

}  // namespace assay::sass
