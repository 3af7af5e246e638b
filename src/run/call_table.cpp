#include "run/call_table.hpp"

namespace assay::run {

void CallTable::add(std::uint32_t correlation, Tid tid, RangeNumber range, Awaited awaited) {
  is_sorted_ = is_sorted_ && (entries_.empty() || entries_.back().correlation <= correlation);
  entries_.push_back({correlation, static_cast<std::uint32_t>(entries_.size()), tid, range});
  awaited_.push_back(awaited);
}

std::deque<CallTable::Entry>::const_iterator CallTable::first_from(std::uint32_t correlation) {
  if (!is_sorted_) {
    std::ranges::sort(entries_, {}, [](const Entry& entry) {
      return std::pair(entry.correlation, entry.number);
    });
    is_sorted_ = true;
  }
  return std::ranges::lower_bound(entries_, correlation, {}, &Entry::correlation);
}

const CallTable::Entry* CallTable::find(std::uint32_t correlation) {
  const auto found = first_from(correlation);
  const bool is_known = found != entries_.end() && found->correlation == correlation;
  return is_known && correlation != 0 ? &*found : nullptr;
}

const CallTable::Entry* CallTable::before(std::uint32_t correlation) {
  const auto found = first_from(correlation);
  return found == entries_.begin() ? nullptr : &*std::prev(found);
}

}  // namespace assay::run
