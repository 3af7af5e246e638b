#include "run/call_table.hpp"

#include "base/search_near.hpp"

namespace assay::run {

void CallTable::add(const CallRecord& call, RangeNumber range, Awaited awaited) {
  is_sorted_ = is_sorted_ && (entries_.empty() || entries_.back().correlation <= call.correlation);
  entries_.push_back(
      {call.correlation, static_cast<std::uint32_t>(awaited_.size()), call.tid, range});
  starts_.push_back(call.start);
  paths_.push_back(call.path);
  awaited_.push_back(awaited);
}

std::deque<CallTable::Entry>::const_iterator CallTable::first_from(std::uint32_t correlation) {
  if (!is_sorted_) {
    std::ranges::sort(entries_, {}, [](const Entry& entry) {
      return std::pair(entry.correlation, entry.number);
    });
    is_sorted_ = true;
  }
  last_found_ = base::partition_point_near(
      entries_, last_found_, [&](const Entry& entry) { return entry.correlation < correlation; });
  return entries_.cbegin() + static_cast<std::ptrdiff_t>(last_found_);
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
