#include "run/ranges.hpp"

#include <numeric>

#include "base/error.hpp"
#include "collector/chunk_format.hpp"
#include "run/parallel/runtimes.hpp"

namespace assay::run {
namespace {

std::vector<RangeNumber> all_of(const std::vector<Range>& ranges) {
  std::vector<RangeNumber> numbers(ranges.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

std::string Label::text() const { return domain.empty() ? name : name + "@" + domain; }

std::uint32_t RangeList::label_number(std::string_view name, std::string_view domain) {
  if (const auto known = numbers_.find({name, domain}); known != numbers_.end())
    return known->second;
  const Label& label = labels_.emplace_back(Label{std::string(name), std::string(domain)});
  return numbers_[{label.name, label.domain}] = static_cast<std::uint32_t>(labels_.size() - 1);
}

std::string RangeList::path_of(RangeNumber range) const {
  if (range == kNoRange) return {};  // outside every range
  // The depth is limited, because a program that never pops its ranges nests them without end.
  constexpr int kMostLevels = 32;
  std::string path = label_of(range).text();
  for (int level = 1; (range = ranges[range].parent) != kNoRange; ++level) {
    if (level == kMostLevels) return "**/" + path;
    path.insert(0, label_of(range).text() + "/");
  }
  return path;
}

void RangeList::mark_helpers(std::set<std::pair<Pid, Tid>> autograd_threads) {
  for (const Range& range : ranges) {
    if (range.tid != range.pid && labels_[range.label].name.starts_with(chunk::kBackwardPrefix))
      autograd_threads.emplace(range.pid, range.tid);
  }
  for (Range& range : ranges) {
    const Label& label = labels_[range.label];
    range.is_openmps = label.domain == kOpenMpDomain;
    range.has_team =
        range.is_openmps && (label.name.starts_with("parallel") || label.name.starts_with("teams"));
    range.is_helpers =
        !range.is_start_end && (range.is_openmps || chunk::is_library_domain(label.domain) ||
                                autograd_threads.contains({range.pid, range.tid}));
  }
}

RangeList RangeList::with_helpers_nested() const {
  RangeList nested;
  for (const Label& label : labels_) nested.label_number(label.name, label.domain);
  nested.ranges = ranges;
  const RangeIndex index(ranges, Threads::kOwnAndHelpers);
  for (RangeNumber number = 0; number < ranges.size(); ++number) {
    if (!ranges[number].is_helpers) continue;
    const RangeNumber parent = ranges[number].parent;
    if (parent == kNoRange || ranges[parent].is_start_end)
      nested.ranges[number].parent = index.parent_of(number);
  }
  return nested;
}

Threads threads_chosen(bool any_thread, bool own_thread) {
  if (any_thread && own_thread) base::fail("ask for any thread or for the own thread, not both");
  if (any_thread) return Threads::kAny;
  return own_thread ? Threads::kOwn : Threads::kOwnAndHelpers;
}

RangeIndex::RangeIndex(const std::vector<Range>& ranges, Threads threads)
    : RangeIndex(ranges, all_of(ranges), threads) {}

RangeIndex::RangeIndex(const std::vector<Range>& ranges, std::span<const RangeNumber> members,
                       Threads threads, const RangeIndex* sibling)
    : ranges_(&ranges) {
  for (const RangeNumber number : members) {
    const Range& range = ranges[number];
    const bool is_shared = range.is_start_end || threads == Threads::kAny;
    lanes_[{range.pid, is_shared ? kWholeProcess : range.tid}].push_back({number, -1});
    if (threads == Threads::kOwnAndHelpers && !is_shared && (!range.is_helpers || range.has_team))
      lanes_[{range.pid, kHelpers}].push_back({number, -1});
  }
  if (threads == Threads::kOwnAndHelpers && sibling != nullptr)
    thread_ranges_ = sibling->thread_ranges_;
  if (threads == Threads::kOwnAndHelpers && !thread_ranges_ && !members.empty()) {
    std::vector<RangeNumber> pushed = all_of(ranges);
    std::erase_if(pushed, [&](RangeNumber number) {
      return ranges[number].is_start_end || ranges[number].is_helpers;
    });
    thread_ranges_ = std::make_shared<const RangeIndex>(ranges, pushed, Threads::kOwn);
  }
  for (auto& [owner, lane] : lanes_) {
    // Two processes may have had the same pid, one after the other.
    const auto start_of = [&](const Entry& entry) { return ranges[entry.range].start; };
    if (!std::ranges::is_sorted(lane, {}, start_of)) std::ranges::stable_sort(lane, {}, start_of);
    for (std::size_t at = 0; at < lane.size(); ++at) {
      auto earlier = static_cast<std::int32_t>(at) - 1;
      while (earlier >= 0 && ranges[lane[earlier].range].end <= ranges[lane[at].range].end)
        earlier = lane[earlier].outlasted_by;
      lane[at].outlasted_by = earlier;
    }
  }
}

RangeNumber RangeIndex::last_before(RangeNumber limit, const Moment& moment, Time end) const {
  RangeNumber last = kNoRange;
  search(moment, end, [&](RangeNumber range) {
    if (range >= limit) return true;
    if (last == kNoRange || range > last) last = range;
    return false;
  });
  return last;
}

// Adds the lane's ranges around `time` in the order of search(), and ends the stretch at the
// nearest times at which one of the lane's ranges starts or ends.
void RangeIndex::narrow(Stretch& stretch, const Lane& lane, Time time) const {
  const auto start_of = [&](const Entry& entry) { return (*ranges_)[entry.range].start; };
  const auto later = std::ranges::upper_bound(lane, time, {}, start_of);
  if (later != lane.end()) stretch.end = std::min(stretch.end, start_of(*later));
  if (later != lane.begin()) stretch.start = std::max(stretch.start, start_of(*std::prev(later)));
  bool is_first = true;
  for (std::ptrdiff_t at = later - lane.begin() - 1; at >= 0;) {
    const RangeNumber range = lane[at].range;
    const Time end = (*ranges_)[range].end;
    if (end <= time) {
      stretch.start = std::max(stretch.start, end);
      at = lane[at].outlasted_by;
      continue;
    }
    stretch.end = std::min(stretch.end, end);
    if (is_first && (stretch.innermost == kNoRange || range > stretch.innermost))
      stretch.innermost = range;
    is_first = false;
    // The ranges further out cannot change which is the innermost.
    if (++stretch.count > kMostRemembered) return;
    stretch.around.at(stretch.count - 1) = range;
    --at;
  }
}

const RangeIndex::Stretch& RangeIndex::find_stretch(const Moment& moment) const {
  Stretch stretch = {moment.pid, moment.tid, INT64_MIN, INT64_MAX};
  for (const std::int64_t owner : {std::int64_t{moment.tid}, kWholeProcess, kHelpers}) {
    if (owner == kHelpers) {
      if (!thread_ranges_) continue;
      const Stretch& own = thread_ranges_->stretch_at(moment);
      stretch.start = std::max(stretch.start, own.start);
      stretch.end = std::min(stretch.end, own.end);
      if (own.innermost != kNoRange) continue;
    }
    if (const auto lane = lanes_.find({moment.pid, owner}); lane != lanes_.end())
      narrow(stretch, lane->second, moment.time);
  }
  std::ranges::copy_backward(std::span(stretches_).first(stretches_.size() - 1), stretches_.end());
  return stretches_.front() = stretch;
}

RangeNumber RangeIndex::parent_of(RangeNumber child) const {
  const Range& range = (*ranges_)[child];
  return last_before(child, {range.pid, range.tid, range.start}, range.end);
}

}  // namespace assay::run
