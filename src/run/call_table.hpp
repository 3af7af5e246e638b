// The calls of the process being written, found by correlation id, in 16 bytes each.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "run/ranges.hpp"

namespace assay::run {

class CallTable {
 public:
  struct Entry {
    std::uint32_t correlation;
    std::uint32_t number;  // in order of adding
    Tid tid;
    RangeNumber range;
  };

  void add(std::uint32_t correlation, Tid tid, RangeNumber range, bool awaits_work);

  [[nodiscard]] const Entry* find(std::uint32_t correlation);

  // The call whose id comes last before this one.
  [[nodiscard]] const Entry* before(std::uint32_t correlation);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool awaits_work(std::size_t number) const { return awaits_work_[number]; }
  void got_work(const Entry& call) { awaits_work_[call.number] = false; }

 private:
  std::deque<Entry>::const_iterator first_from(std::uint32_t correlation);

  std::deque<Entry> entries_;  // a vector would need twice the memory while it grows
  std::vector<bool> awaits_work_;
  bool is_sorted_ = true;
};

}  // namespace assay::run
