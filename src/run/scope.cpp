#include "run/scope.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/range_loss.hpp"
#include "run/range_path.hpp"
#include "run/writer.hpp"

namespace assay::run {
namespace {

std::vector<RangeNumber> members_of(const Run& run, const std::string& path, Threads threads) {
  if (path.empty()) return {};
  const RangeList& ranges = run.ranges();
  try {
    return select_ranges(ranges, path, threads);
  } catch (const Error& error) {
    const std::string text = fmt::format("{}: {}", run.name(), error.what());
    if (!run.losses().empty())
      base::fail("{}\nit may be lost: {}", text, describe(run.losses().front()));
    if (const std::vector<std::string> doubts = range_doubts(run); !doubts.empty())
      base::fail("{}\n{}", text, doubts.front());
    base::fail_like(error, text);
  }
}

}  // namespace

std::string describe(const Loss& loss) {
  return fmt::format("{}{}{}{}", loss.count == 1 ? "" : fmt::format("{} ", loss.count), loss.name,
                     loss.pid ? fmt::format(" in process {}", *loss.pid) : "",
                     loss.detail.empty() ? "" : ": " + loss.detail);
}

Scope::Scope(std::shared_ptr<const Run> run, std::string path, Threads threads)
    : run_(std::move(run)),
      path_(std::move(path)),
      threads_(threads),
      members_(members_of(*run_, path_, threads)),
      index_(run_->ranges().ranges, members_, threads) {}

Scope::Scope(std::shared_ptr<const Run> run, std::string path, Threads threads,
             std::vector<RangeNumber> members, const RangeIndex& sibling)
    : run_(std::move(run)),
      path_(std::move(path)),
      threads_(threads),
      members_(std::move(members)),
      index_(run_->ranges().ranges, members_, threads, &sibling) {}

std::span<const RangeNumber> Scope::ranges_of(std::size_t index) const {
  return size() == 1 ? std::span(members_) : std::span(members_).subspan(index, 1);
}

Scope Scope::instance(std::size_t index) const {
  if (size() == 1) return *this;
  return {run_, path_, threads_, {members_.at(index)}, index_};
}

Scope Scope::together() const {
  Scope all = *this;
  all.is_together_ = true;
  return all;
}

Scope Scope::with_threads(Threads threads) const {
  Scope other(run_, path_, threads, members_, index_);
  other.is_together_ = is_together_;
  return other;
}

std::string Scope::describe(std::size_t index) const {
  if (is_whole()) return "the whole run";
  if (size() < members_.size()) return fmt::format("{} (all {} together)", path_, members_.size());
  const std::string path = run_->ranges().path_of(members_[index]);
  return size() == 1 ? path : fmt::format("{} ({} of {})", path, index + 1, size());
}

std::optional<CallSpan> Scope::call_span() const {
  if (is_whole() || run_->is_profile()) return std::nullopt;
  std::map<Pid, std::pair<Time, Time>> times;
  for (const RangeNumber number : members_) {
    const Range& range = run_->ranges().ranges[number];
    auto& [start, end] = times.try_emplace(range.pid, range.start, range.end).first->second;
    start = std::min(start, range.start);
    end = std::max(end, range.end);
  }
  CallSpan all = {std::numeric_limits<std::int64_t>::max(), 0};
  for (const auto& [pid, time] : times) {
    if (const auto part = run_->calls_between(pid, time.first, time.second))
      all = {std::min(all.first, part->first), std::max(all.last, part->last)};
  }
  return all;
}

void Scope::for_each_call(const std::function<void(std::size_t, const Call&)>& visit) const {
  run_->for_each_call(call_span(), [&](const Call& call) {
    for_each_instance_at(call.moment, [&](std::size_t index) {
      const RangeNumber range = range_at(call.moment, call.range);
      if (range == call.range) {
        visit(index, call);
        return;
      }
      Call placed = call;
      placed.range = range;
      visit(index, placed);
    });
  });
}

void Scope::for_each_work(WorkKind kind,
                          const std::function<void(std::size_t, const Work&)>& visit) const {
  run_->for_each_work(kind, call_span(), [&](const Work& work) {
    for_each_instance_at(work.moment, [&](std::size_t index) {
      const bool is_placed = work.call_id != 0 || run_->is_profile();
      const RangeNumber range = is_placed ? range_at(work.moment, work.range) : work.range;
      if (range == work.range) {
        visit(index, work);
        return;
      }
      Work helped = work;
      helped.range = range;
      visit(index, helped);
    });
  });
}

void Scope::for_each_row(std::string_view columns, std::string_view source,
                         const std::function<void(std::size_t, const SqlStatement&)>& visit) const {
  const std::optional<CallSpan> span = call_span();
  SqlStatement row = run_->database().query(fmt::format(
      "SELECT {}, c.pid, c.tid, c.start_ns FROM {} r LEFT JOIN call_rows c ON c.id = r.call_id {} "
      "ORDER BY r.call_id",
      columns, source,
      span ? fmt::format("WHERE r.call_id BETWEEN {} AND {}", span->first, span->last) : ""));
  const int first = row.column_count() - 3;
  while (row.next()) {
    const Moment moment = {static_cast<Pid>(row.integer(first)),
                           static_cast<Tid>(row.integer(first + 1)), row.integer(first + 2)};
    for_each_instance_at(moment, [&](std::size_t index) { visit(index, row); });
  }
}

bool Scope::is_touched_by(const Loss& loss) const {
  if (is_whole() || loss.name == kIncomplete) return true;
  return std::ranges::any_of(members_, [&](RangeNumber number) {
    const Range& range = run_->ranges().ranges[number];
    return loss.could_touch(range.pid, range.start, range.end);
  });
}

void Scope::fail_as_too_deep() const {
  base::fail("over {} instances of '{}' are open at once; pop each range, or take them together",
             kMostOpen, path_);
}

std::optional<std::string> Scope::capture_doubt() const {
  const std::optional<std::string> capture = run_->fact(kCaptureKey);
  if (!is_whole() || !capture || run_->is_profile()) return std::nullopt;
  return fmt::format("only '{}' was captured, so ask about that range and not the whole run",
                     *capture);
}

std::vector<std::string> Scope::loss_doubts() const {
  std::vector<std::string> found;
  if (!is_whole()) found = range_doubts(*run_);
  for (const Loss& loss : run_->losses()) {
    if (is_touched_by(loss)) found.push_back("records were lost: " + run::describe(loss));
  }
  for (const RangeNumber number : members_) {
    if (run_->ranges().ranges[number].is_captured) continue;
    found.push_back(
        fmt::format("only a part of '{}' was captured", run_->ranges().path_of(number)));
    break;
  }
  return found;
}

std::vector<std::string> Scope::doubts() const {
  if (run_->fact("tool") == "hpctoolkit")
    return {
        "HPCToolkit keeps no single calls or launches; ask the tree, as with `assay tree` or `tree "
        "= ...`"};
  if (run_->is_merged())
    return {"a merged run holds trees and timelines; ask this of a rank's own run"};
  std::vector<std::string> found = loss_doubts();
  if (!run_->used_cuda() && found.empty())
    found.emplace_back(run_->is_profile() ? "no launch was profiled"
                                          : "no process of this run was seen to use CUDA");
  return found;
}

}  // namespace assay::run
