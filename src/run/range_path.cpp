#include "run/range_path.hpp"

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace assay::run {
namespace {

// A set of ranges, and of the root above them, which has the last place.
using Flags = std::vector<bool>;

// The places of the slashes that no backslash protects, and the end.
std::vector<std::size_t> boundaries(std::string_view path) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < path.size(); at += path[at] == '\\' ? 2 : 1) {
    if (path[at] == '/') places.push_back(at);
  }
  places.push_back(path.size());
  return places;
}

class Selector {
 public:
  explicit Selector(const RangeList& list) : list_(list), root_(list.ranges.size()) {}

  // A name may hold slashes, so every way of cutting the path into names counts.
  [[nodiscard]] Flags select(std::string_view path) const {
    const std::vector<std::size_t> ends = boundaries(path);
    std::vector<Flags> reached(ends.size(), Flags(root_ + 1));
    reached[0][root_] = ends[0] == 0;
    for (std::size_t first = 0; first < ends.size(); ++first) {
      const std::size_t from = first == 0 ? 0 : ends[first - 1] + 1;
      const Flags* parents = first == 0 ? nullptr : &reached[first - 1];
      if (parents != nullptr && std::ranges::count(*parents, true) == 0) continue;
      for (std::size_t last = first; last < ends.size(); ++last) {
        const std::string_view step = path.substr(from, ends[last] - from);
        if (step == "**") {
          add_descendants(parents, reached[last]);
        } else if (!step.empty()) {
          add_children(parents, step, reached[last]);
        }
      }
    }
    return reached.back();
  }

 private:
  [[nodiscard]] std::size_t above(std::size_t range) const {
    const RangeNumber parent = list_.ranges[range].parent;
    return parent == kNoRange ? root_ : parent;
  }

  [[nodiscard]] Flags labels_named(std::string_view glob) const {
    Flags named;
    for (const Label& label : list_.labels()) {
      named.push_back(
          glob == label.name || base::matches_glob(glob, label.name) ||
          (base::contains(glob, "@") && base::matches_glob(glob, label.name + "@" + label.domain)));
    }
    return named;
  }

  void add_descendants(const Flags* parents, Flags& into) const {
    Flags below = parents == nullptr ? Flags(root_ + 1, true) : *parents;
    for (std::size_t range = 0; range < root_; ++range)
      below[range] = below[range] || below[above(range)];
    for (std::size_t range = 0; range <= root_; ++range) into[range] = into[range] || below[range];
  }

  // A library's range, or another thread's, must not hide the ranges that happen to lie within it.
  [[nodiscard]] std::optional<std::size_t> parent_among(const Flags& parents,
                                                        RangeNumber child) const {
    for (std::size_t range = above(child);; range = above(range)) {
      if (parents[range]) return range;
      if (range == root_) return std::nullopt;
      const Range& between = list_.ranges[range];
      if (between.tid == list_.ranges[child].tid &&
          list_.labels()[between.label].domain == list_.label_of(child).domain)
        return std::nullopt;
    }
  }

  void add_children(const Flags* parents, std::string_view step, Flags& into) const {
    Flags named = labels_named(step);
    std::optional<std::int64_t> place;
    // A range that is really called "x[0]" comes first.
    if (const std::size_t open = step.rfind('[');
        std::ranges::count(named, true) == 0 && step.ends_with(']') && open != step.npos) {
      place = base::parse_integer(step.substr(open + 1, step.size() - open - 2));
      if (place) named = labels_named(step.substr(0, open));
    }
    if (std::ranges::count(named, true) == 0) return;

    std::map<std::pair<Pid, std::size_t>, std::vector<RangeNumber>> siblings;
    for (RangeNumber range = 0; range < root_; ++range) {
      if (!named[list_.ranges[range].label]) continue;
      const auto parent = parents == nullptr ? root_ : parent_among(*parents, range);
      if (parent && place) siblings[{list_.ranges[range].pid, *parent}].push_back(range);
      if (parent && !place) into[range] = true;
    }
    for (const auto& [parent, ranges] : siblings) {
      const std::int64_t at = place.value_or(0) + (place < 0 ? std::ssize(ranges) : 0);
      if (at >= 0 && at < std::ssize(ranges)) into[ranges[at]] = true;
    }
  }

  const RangeList& list_;
  std::size_t root_;
};

// Each name alone and after its parent's.
std::set<std::string> short_paths(const RangeList& list) {
  constexpr std::size_t kEnough = 10'000;
  std::set<std::string> paths;
  for (RangeNumber range = 0; range < list.ranges.size() && paths.size() < kEnough; ++range) {
    const std::string name = list.label_of(range).text();
    paths.insert(name);
    if (const RangeNumber parent = list.ranges[range].parent; parent != kNoRange)
      paths.insert(list.label_of(parent).text() + "/" + name);
  }
  return paths;
}

}  // namespace

std::vector<RangeNumber> select_ranges(const RangeList& list, std::string_view path) {
  if (list.ranges.empty()) base::fail("holds no NVTX range, so none is '{}'", path);
  const Flags flags = Selector(list).select(path);
  std::vector<RangeNumber> found;
  for (RangeNumber range = 0; range < list.ranges.size(); ++range) {
    if (flags[range]) found.push_back(range);
  }
  if (found.empty())
    base::fail("no range matches '{}'{}", path, base::suggest(path, short_paths(list)));
  return found;
}

}  // namespace assay::run
