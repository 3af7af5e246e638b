#include "run/run.hpp"

#include "base/error.hpp"
#include "collector/chunk_format.hpp"
#include "run/call_classes.hpp"
#include "run/checksum.hpp"
#include "run/frameworks/omissions.hpp"
#include "run/operators.hpp"
#include "run/packed/packed_rows.hpp"
#include "run/packed/summaries.hpp"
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
  const bool is_intact = is_sealed(database_);
  rows_ = std::make_shared<const RowReader>(database_, is_intact);
  summaries_ = std::make_shared<Summaries>(database_, is_intact);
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

void Run::fail_as_lacking(std::string_view what, std::int64_t id) const {
  base::fail("{}: damaged: it refers to {} {}, which it lacks", name(), what, id);
}

std::string Run::synchronisations() const {
  if (rows_->packed_size(Source::kCalls) == 0) return "synchronisations";
  if (!has_listed_waiting_calls_) {
    database_.execute(
        "CREATE TEMP TABLE IF NOT EXISTS waiting_call_rows(call_id INTEGER, reason TEXT);"
        "DELETE FROM temp.waiting_call_rows");
    Inserter waiting(database_, "temp.waiting_call_rows");
    const auto waits = [](const CallFacts& facts) { return !facts.waits.empty(); };
    if (std::ranges::any_of(call_facts_, waits)) {
      rows_->for_each<CallCells>(Source::kCalls, std::nullopt, [&](const std::int64_t* row) {
        const CallFacts& facts =
            call_facts_[place_of(row[CallCells::kName], call_facts_.size(), "call name")];
        if (waits(facts)) waiting.add(row[CallCells::kId], facts.waits);
      });
    }
    waiting.flush();
    has_listed_waiting_calls_ = true;
  }
  return fmt::format("({})", synchronisations_among("SELECT * FROM temp.waiting_call_rows"));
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
  if (ranges_with_helpers_)
    return ranges_with_helpers_->ranges.empty() ? ranges() : *ranges_with_helpers_;
  if (std::ranges::none_of(ranges().ranges, &Range::is_helpers)) {
    ranges_with_helpers_.emplace();  // An empty list stands for ranges() itself.
    return ranges();
  }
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
  constexpr std::size_t kMostRemembered = 100'000;
  if (const auto known = shapes_.find(id); known != shapes_.end()) return known->second;
  if (shapes_.size() == kMostRemembered) shapes_.clear();
  SqlStatement row = database_.query("SELECT * FROM shape_rows WHERE id = ?", id);
  if (!row.next()) base::fail("{}: damaged: it refers to shape {}, which it lacks", name(), id);
  const auto three = [&](int first) {
    return Dimensions{small(row, first), small(row, first + 1), small(row, first + 2)};
  };
  return shapes_[id] = {three(1),       three(4),       three(7),       small(row, 10),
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
  using C = CallCells;
  rows_->for_each<C>(Source::kCalls, span, [&](const std::int64_t* row) {
    if (row[C::kId] < 0) return;
    const RangeNumber range = range_of(row[C::kRange]);
    visit({row[C::kId],
           place_of(row[C::kName], call_names_.size(), "call name"),
           {static_cast<Pid>(row[C::kPid]), static_cast<Tid>(row[C::kTid]), row[C::kStart]},
           row[C::kEnd],
           row[C::kResult],
           range,
           path_of(row[C::kPath]),
           range});
  });
}

std::optional<Call> Run::call(std::int64_t id) const {
  std::optional<Call> found;
  for_each_call(CallSpan{id, id}, [&](const Call& call) { found = call; });
  return found;
}

void Run::for_each_launch(std::optional<CallSpan> span,
                          const std::function<void(const Work&)>& visit) const {
  using L = LaunchCells;
  const std::size_t moment = is_profile() ? L::kStart : L::kCallStart;
  Work work;
  rows_->for_each<L>(Source::kLaunches, span, [&](const std::int64_t* row) {
    work.id = row[L::kId];
    work.call_id = row[L::kCall];
    work.moment = {static_cast<Pid>(row[L::kPid]), static_cast<Tid>(row[L::kTid]), row[moment]};
    work.range = work.stored_range = range_of(row[L::kRange]);
    work.device = static_cast<std::uint32_t>(row[L::kDevice]);
    work.stream = static_cast<std::uint32_t>(row[L::kStream]);
    work.start = row[L::kStart];
    work.end = row[L::kEnd];
    work.path = path_of(row[L::kPath]);
    work.graph_node = row[L::kGraphNode];
    work.kernel = place_of(row[L::kName], kernels_.size(), "kernel");
    work.shape_id = row[L::kShape];
    visit(work);
  });
}

void Run::for_each_work(WorkKind kind, std::optional<CallSpan> span,
                        const std::function<void(const Work&)>& visit) const {
  if (kind == WorkKind::kLaunch) {
    for_each_launch(span, visit);
    return;
  }
  constexpr std::array<std::string_view, 3> kSources = {
      "bytes, kind FROM copies", "bytes, '' FROM memsets", "0, '' FROM graph_runs"};
  SqlStatement row = database_.query(fmt::format(
      "SELECT w.id, call_id, w.pid, w.tid, {}.start_ns, w.range_id, device, stream, w.start_ns, "
      "w.end_ns, path_id, graph_node, {} w LEFT JOIN call_rows c ON c.id = call_id {}",
      is_profile() ? 'w' : 'c', kSources.at(static_cast<std::size_t>(kind) - 1),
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
    work.end = row.maybe_integer(9).value_or(work.start);
    work.path = path_at(row, 10);
    work.graph_node = row.integer(11);
    work.bytes = row.integer(12);
    work.direction = row.text(13);
  }
}

}  // namespace assay::run
