#include "run/run.hpp"

#include "base/error.hpp"
#include "collector/chunk_format.hpp"
#include "run/call_classes.hpp"
#include "run/checksum.hpp"
#include "run/frameworks/omissions.hpp"
#include "run/operators.hpp"
#include "run/profile.hpp"
#include "run/ranks.hpp"
#include "run/schema.hpp"

namespace assay::run {
namespace {

std::uint32_t small(const SqlStatement& row, int column) {
  return static_cast<std::uint32_t>(row.integer(column));
}

// The main thread runs the backward pass of tensors on the CPU, but that does not make it a helper.
std::set<std::pair<Pid, Tid>> autograd_threads_of(const Run& run) {
  std::string sql =
      fmt::format("SELECT pid, tid FROM threads WHERE name GLOB '*{}*'", chunk::kAutogradThread);
  if (run.fact(kOperatorsKey)) {
    sql += fmt::format(
        " UNION SELECT pid, tid FROM operator_rows WHERE pid <> tid AND name_id IN "
        "(SELECT id FROM operator_names WHERE name GLOB '{}*')",
        kBackwardPrefix);
  }
  std::set<std::pair<Pid, Tid>> threads;
  for (SqlStatement row = run.database().query(sql); row.next();)
    threads.emplace(small(row, 0), small(row, 1));
  return threads;
}

}  // namespace

std::string_view name_of(WorkKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"launch", "copy", "memset", "graph"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Run::Run(Database database) : database_(std::move(database)) {
  require_matching_checksum(database_);
  require_known_version(database_);
  call_facts_ = class_calls_again(database_);
  const auto read = [&](std::string_view sql, const auto& take) {
    for (SqlStatement row = database_.query(sql); row.next();) take(row);
  };
  read("SELECT name, value FROM provenance ORDER BY rowid",
       [&](const SqlStatement& row) { provenance_.emplace_back(row.text(0), row.text(1)); });
  read("SELECT name, count, pid, start_ns, end_ns, detail FROM losses WHERE count IS NOT 0",
       [&](const SqlStatement& row) {
         (is_path_loss(row.text(0)) ? path_losses_ : losses_)
             .push_back({std::string(row.text(0)), row.integer(1),
                         row.is_null(2) ? std::nullopt : std::optional(small(row, 2)),
                         row.maybe_integer(3), row.maybe_integer(4), std::string(row.text(5))});
       });
  read("SELECT name FROM call_names ORDER BY id",
       [&](const SqlStatement& row) { call_names_.emplace_back(row.text(0)); });
  read("SELECT name, mangled FROM kernel_names ORDER BY id", [&](const SqlStatement& row) {
    kernels_.push_back({std::string(row.text(0)), std::string(row.text(1))});
  });
  read("SELECT pid, device, gpu FROM devices",
       [&](const SqlStatement& row) { gpus_[{small(row, 0), small(row, 1)}] = row.integer(2); });
  read("SELECT pid, first_call_id, last_call_id, used_cuda FROM processes",
       [&](const SqlStatement& row) {
         call_spans_.emplace(small(row, 0), CallSpan{row.integer(1), row.integer(2)});
         used_cuda_ = used_cuda_ || row.integer(3) != 0;
       });
  read("SELECT max(id) FROM ranges",
       [&](const SqlStatement& row) { range_count_ = small(row, 0); });
  if (fact(kStacksKey) || fact(kOperatorsKey) || fact(kSightingsKey) || fact(kTensorsKey) ||
      is_merged())
    read("SELECT count(*) FROM path_rows",
         [&](const SqlStatement& row) { path_count_ = small(row, 0); });
}

std::optional<std::string> Run::fact(std::string_view name) const {
  for (const auto& [key, value] : provenance_) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::vector<bool> Run::calls_with(Role role) const {
  std::vector<bool> flags;
  flags.reserve(call_facts_.size());
  for (const CallFacts& facts : call_facts_) flags.push_back(facts.is(role));
  return flags;
}

std::vector<Loss> Run::all_losses() const {
  std::vector<Loss> all = losses_;
  std::ranges::copy(path_losses_, std::back_inserter(all));
  return all;
}

bool Run::is_profile() const { return fact(kKindKey) == kProfileKind; }

bool Run::is_merged() const { return fact(kKindKey) == kMergedKind; }

bool Run::has_timeline() const { return !first_omission(*this, {Omission::kTimeline}); }

std::size_t Run::place_of(std::int64_t id, std::size_t count, std::string_view what) const {
  if (id < 1 || static_cast<std::size_t>(id) > count)
    base::fail("{}: damaged: it refers to {} {}, which it lacks", name(), what, id);
  return static_cast<std::size_t>(id - 1);
}

RangeNumber Run::range_at(const SqlStatement& row, int column) const {
  const std::int64_t id = row.integer(column);
  return id == 0 ? kNoRange : static_cast<RangeNumber>(place_of(id, range_count_, "range"));
}

PathId Run::path_at(const SqlStatement& row, int column) const {
  const std::int64_t id = row.integer(column);
  return id == 0 ? 0 : static_cast<PathId>(place_of(id, path_count_, "path") + 1);
}

const RangeList& Run::ranges() const {
  if (ranges_) return *ranges_;
  RangeList list;
  SqlStatement row = database_.query(
      "SELECT id, name, domain, parent_id, pid, tid, start_ns, end_ns, kind = 'start_end', closed, "
      "captured FROM ranges ORDER BY id");
  while (row.next()) {
    const RangeNumber parent = range_at(row, 3);
    if (row.integer(0) != std::ssize(list.ranges) + 1 ||
        (parent != kNoRange && parent >= list.ranges.size()))
      base::fail("{}: damaged: range {} is out of order", name(), row.integer(0));
    list.ranges.push_back({row.integer(6), row.integer(7), small(row, 4), small(row, 5),
                           list.label_number(row.text(1), row.text(2)), parent, row.integer(8) != 0,
                           row.integer(9) != 0, row.integer(10) != 0});
  }
  if (has_paths()) {
    for (SqlStatement pushed = database_.query("SELECT * FROM range_path_rows"); pushed.next();)
      list.ranges[place_of(pushed.integer(0), range_count_, "range")].path = path_at(pushed, 1);
  }
  if (!list.ranges.empty()) list.mark_helpers(autograd_threads_of(*this));
  return ranges_.emplace(std::move(list));
}

const RangeList& Run::ranges_with_helpers() const {
  if (ranges_with_helpers_) return *ranges_with_helpers_;
  if (std::ranges::none_of(ranges().ranges, &Range::is_helpers)) return ranges();
  return ranges_with_helpers_.emplace(ranges().with_helpers_nested());
}

RangeNumber Run::helped_range(const Moment& moment, RangeNumber stored) const {
  const std::vector<Range>& all = ranges().ranges;
  if (all.empty() || (stored != kNoRange && !all[stored].is_start_end)) return stored;
  if (!helped_) helped_.emplace(all, Threads::kOwnAndHelpers);
  const RangeNumber helped = helped_->innermost(moment);
  return helped == kNoRange ? stored : helped;
}

std::int64_t Run::gpu_of(Pid pid, std::uint32_t device) const {
  const auto known = gpus_.find({pid, device});
  return known == gpus_.end() ? device : known->second;
}

Shape Run::shape(std::int64_t id) const {
  SqlStatement row = database_.query("SELECT * FROM shape_rows WHERE id = ?", id);
  if (!row.next()) base::fail("{}: damaged: it refers to shape {}, which it lacks", name(), id);
  const auto three = [&](int first) {
    return Dimensions{small(row, first), small(row, first + 1), small(row, first + 2)};
  };
  return {three(1),       three(4),       three(7),       small(row, 10),
          small(row, 11), small(row, 12), small(row, 13), row.integer(14) != 0};
}

std::string Run::name_of(const Work& work) const {
  if (work.kind == WorkKind::kLaunch) return kernels_[work.kernel].name;
  return work.kind == WorkKind::kCopy ? work.direction : std::string(run::name_of(work.kind));
}

std::int64_t Run::first_call_from(CallSpan span, Time time) const {
  SqlStatement row(database_, "SELECT start_ns FROM call_rows WHERE id = ?");
  while (span.first <= span.last) {
    const std::int64_t middle = span.first + (span.last - span.first) / 2;
    row.bind({middle});
    if (!row.next()) base::fail("{}: damaged: it lacks call {}", name(), middle);
    if (row.integer(0) < time) {
      span.first = middle + 1;
    } else {
      span.last = middle - 1;
    }
  }
  return span.first;
}

std::optional<CallSpan> Run::calls_between(Pid pid, Time start, Time end) const {
  std::optional<CallSpan> all;
  for (auto [at, last] = call_spans_.equal_range(pid); at != last; ++at) {
    const CallSpan part = {first_call_from(at->second, start),
                           first_call_from(at->second, end) - 1};
    if (part.first > part.last) continue;
    all = all ? CallSpan{std::min(all->first, part.first), std::max(all->last, part.last)} : part;
  }
  return all;
}

void Run::for_each_call(std::optional<CallSpan> span,
                        const std::function<void(const Call&)>& visit) const {
  const CallSpan ids = span.value_or(CallSpan{0, std::numeric_limits<std::int64_t>::max()});
  SqlStatement row = database_.query(
      "SELECT id, name_id, pid, tid, start_ns, end_ns, result, range_id, path_id FROM call_rows "
      "WHERE id BETWEEN ? AND ? ORDER BY id",
      ids.first, ids.last);
  while (row.next()) {
    visit({row.integer(0),
           place_of(row.integer(1), call_names_.size(), "call name"),
           {small(row, 2), small(row, 3), row.integer(4)},
           row.integer(5),
           row.integer(6),
           range_at(row, 7),
           path_at(row, 8),
           range_at(row, 7)});
  }
}

std::optional<Call> Run::call(std::int64_t id) const {
  std::optional<Call> found;
  for_each_call(CallSpan{id, id}, [&](const Call& call) { found = call; });
  return found;
}

void Run::for_each_work(WorkKind kind, std::optional<CallSpan> span,
                        const std::function<void(const Work&)>& visit) const {
  constexpr std::array<std::string_view, 4> kSources = {
      "w.name_id, shape_id FROM launch_rows", "bytes, kind FROM copies", "bytes, '' FROM memsets",
      "0, '' FROM graph_runs"};
  SqlStatement row = database_.query(fmt::format(
      "SELECT w.id, call_id, w.pid, w.tid, {}.start_ns, w.range_id, device, stream, w.start_ns, "
      "w.end_ns, path_id, graph_node, {} w LEFT JOIN call_rows c ON c.id = call_id {}",
      is_profile() ? 'w' : 'c', kSources.at(static_cast<std::size_t>(kind)),
      span ? fmt::format("WHERE call_id BETWEEN {} AND {} ORDER BY call_id, w.id", span->first,
                         span->last)
           : "ORDER BY w.id"));
  for (Work work = {kind}; row.next(); visit(work)) {
    work.id = row.integer(0);
    work.call_id = row.integer(1);
    work.moment = {small(row, 2), small(row, 3), row.integer(4)};
    work.range = work.stored_range = range_at(row, 5);
    work.device = small(row, 6);
    work.stream = small(row, 7);
    work.start = row.integer(8);
    work.end = row.maybe_integer(9).value_or(work.start);  // a profile may lack a duration
    work.path = path_at(row, 10);
    work.graph_node = row.integer(11);
    if (kind == WorkKind::kLaunch) {
      work.kernel = place_of(row.integer(12), kernels_.size(), "kernel");
      work.shape_id = row.integer(13);
    } else {
      work.bytes = row.integer(12);
      work.direction = row.text(13);
    }
  }
}

}  // namespace assay::run
