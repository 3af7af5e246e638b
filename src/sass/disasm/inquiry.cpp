#include "sass/disasm/inquiry.hpp"

#include <algorithm>

#include "sass/disasm/probes.hpp"

namespace assay::sass {

constexpr std::uint64_t kLargestLikelyFactor = 4096;

void Inquiry::add_shape_of(Word word) {
  const std::size_t known = shapes_.size();
  add_example(word);
  if (shapes_.size() == known) return;
  // Each shift by IMAD is a shape of its own, and a new tile size should not need nvdisasm.
  for (const Field& field : layouts_->fields_of(word)) {
    if (field.kind != FieldKind::kFactor || !field.is_special_in(widen(word)) ||
        field.bits.read(widen(word)) <= 1)
      continue;
    for (std::uint64_t factor = 2; factor <= kLargestLikelyFactor; factor *= 2)
      add_example(narrow(field.bits.with(widen(word), factor)));
  }
}

void Inquiry::add_example(Word word) {
  // A shape with no more words than this needs no second round, even if it gets no template.
  constexpr std::size_t kMostExamples = 3;
  const Word key = layouts_->key_of(word);
  if (!Layouts::is_shape(key)) {
    add_alone(word);
    return;
  }
  const std::size_t number = shape_keys_.number_of(key);
  if (number == shapes_.size()) shapes_.push_back({key});
  std::vector<Word>& examples = shapes_[number].examples;
  if (examples.size() < kMostExamples &&
      std::ranges::count(examples, text_key(word), text_key) == 0)
    examples.push_back(word);
}

void Inquiry::add_alone(Word word) {
  if (text_keys_.insert(text_key(word))) words_.push_back(word);
}

std::span<const Word> Inquiry::start_round() {
  alone_ = words_.size();
  for (Shape& shape : std::span(shapes_).subspan(finished_shapes_)) {
    shape.begin = words_.size();
    std::ranges::copy(probes_for(*layouts_, shape.examples.front()), std::back_inserter(words_));
    std::ranges::copy(shape.examples, std::back_inserter(words_));
    shape.end = words_.size();
  }
  return words_;
}

std::vector<TextTable::Entry> Inquiry::finish_round(std::span<const std::string> texts) {
  std::vector<TextTable::Entry> entries;
  const auto keep_texts = [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      if (!texts[index].empty()) entries.push_back({text_key(words_[index]), texts[index]});
    }
  };
  keep_texts(0, alone_);
  for (Shape& shape : std::span(shapes_).subspan(finished_shapes_)) {
    const std::size_t count = shape.end - shape.begin;
    shape.stored = confirmed_template(*layouts_, std::span(words_).subspan(shape.begin, count),
                                      texts.subspan(shape.begin, count));
    if (shape.stored.empty()) {
      const std::size_t first_example = shape.end - shape.examples.size();
      keep_texts(first_example, shape.end);
      // If nvdisasm decoded not even the real word, the probes say nothing about the shape.
      if (texts[first_example].empty()) continue;
      shape.stored = kNoTemplate;
    }
    entries.push_back({shape.key, shape.stored});
  }
  finished_shapes_ = shapes_.size();
  words_.clear();
  return entries;
}

}  // namespace assay::sass
