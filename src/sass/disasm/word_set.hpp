// Numbers the distinct instruction words of a run.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/isa/word.hpp"

namespace assay::sass {

// A run inserts millions of keys, so std::unordered_set's allocation per entry would cost a tenth
// of the whole time.
class WordSet {
 public:
  // Returns whether the key was new.
  bool insert(Word key) {
    const std::size_t before = keys_.size();
    return number_of(key) == before;
  }

  // Returns how many distinct keys were inserted before this one, which it inserts if it is new.
  std::size_t number_of(Word key) {
    if (keys_.size() * 2 >= slots_.size()) grow();
    std::uint32_t& slot = slot_for(key);
    if (slot == 0) {
      keys_.push_back(key);
      slot = static_cast<std::uint32_t>(keys_.size());
    }
    return slot - 1;
  }

 private:
  std::uint32_t& slot_for(Word key) {
    for (std::uint64_t index = hash_of(key);; ++index) {
      std::uint32_t& slot = slots_[index & (slots_.size() - 1)];
      if (slot == 0 || keys_[slot - 1] == key) return slot;
    }
  }

  void grow() {
    slots_.assign(slots_.empty() ? 1024 : slots_.size() * 4, 0);
    for (std::uint32_t index = 0; index < keys_.size(); ++index) slot_for(keys_[index]) = index + 1;
  }

  std::vector<Word> keys_;
  std::vector<std::uint32_t> slots_;  // one more than an index into keys_; 0 is empty
};

}  // namespace assay::sass
