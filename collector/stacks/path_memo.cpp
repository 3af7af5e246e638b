#include "collector/stacks/path_memo.hpp"

#include <algorithm>

namespace assay::collector {

PathMemo::PathMemo() {
  constexpr std::size_t kEntries = kSetSize << kSetBits;
  entries_.reserve(kEntries);
  while (entries_.size() < kEntries) entries_.emplace_back(&pool_);
}

std::uint32_t PathMemo::find(Address bottom, Address site) const {
  const auto holds = [](const Slot& slot) {
    return *pointer_to<Address>(slot.place) == slot.value;
  };
  const auto is_loaded = [](const Library& library) {
    return LoadedObjects::stamp_at(library.inside) == library.stamp;
  };
  for (const Entry& entry : std::span(entries_).subspan(start_of_set(bottom, site), kSetSize)) {
    if (entry.bottom == bottom && entry.site == site && std::ranges::all_of(entry.slots, holds) &&
        std::ranges::all_of(entry.libraries, is_loaded))
      return entry.path;
  }
  return 0;
}

void PathMemo::keep(Address bottom, Address site, const Stack& stack, AddressRange bounds,
                    std::uint32_t path) {
  constexpr Address kPage = 4096;
  if (!bounds.holds(bottom) || stack.empty() || stack.back().code == chunk::kCutCode) return;
  draft_.slots.clear();
  draft_.libraries.clear();
  for (std::size_t at = 0; at + 1 < stack.size(); ++at) {
    const Address place = stack[at].return_slot;
    if (place < bottom) continue;
    if (!bounds.holds(place, sizeof place)) return;
    const Address value = *pointer_to<Address>(place);
    // The frame of a signal keeps its return address elsewhere. Modules move by whole pages.
    if ((value - 1) % kPage != stack[at + 1].offset % kPage) return;
    draft_.slots.push_back({place, value});
    if (const std::uint32_t code = stack[at + 1].code;
        std::ranges::count(draft_.libraries, code, &Library::code) == 0)
      draft_.libraries.push_back({code, value - 1, LoadedObjects::stamp_at(value - 1)});
  }
  draft_.bottom = bottom;
  draft_.site = site;
  draft_.path = path;
  const auto set = std::span(entries_).subspan(start_of_set(bottom, site), kSetSize);
  const auto vacant = std::ranges::find(set, 0, &Entry::bottom);
  std::swap(vacant != set.end() ? *vacant : set[kept_++ % set.size()], draft_);
}

}  // namespace assay::collector
