// Finds the calls of the process being written by their correlation id, at 29 bytes a call.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "run/records.hpp"

namespace assay::run {

enum class Awaited : std::uint8_t { kNothing, kKernel, kOtherWork };

class CallTable {
 public:
  struct Entry {
    std::uint32_t correlation;
    std::uint32_t number;  // in order of adding
    Tid tid;
    RangeNumber range;
  };

  void add(const CallRecord& call, RangeNumber range, Awaited awaited);

  [[nodiscard]] const Entry* find(std::uint32_t correlation);

  // Returns the call with the highest correlation id below this one, or null if there is none.
  [[nodiscard]] const Entry* before(std::uint32_t correlation);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] Awaited awaited(std::size_t number) const { return awaited_[number]; }
  [[nodiscard]] Time start(std::size_t number) const { return starts_[number]; }
  [[nodiscard]] PathId path(std::size_t number) const { return paths_[number]; }
  void got_work(const Entry& call) { awaited_[call.number] = Awaited::kNothing; }

 private:
  std::deque<Entry>::const_iterator first_from(std::uint32_t correlation);

  std::deque<Entry> entries_;  // a vector would need twice the memory while it grows
  std::vector<Awaited> awaited_;
  std::deque<Time> starts_;
  std::deque<PathId> paths_;
  std::size_t last_found_ = 0;
  bool is_sorted_ = true;
};

}  // namespace assay::run
