// Gives typed access to the contents of an open run file.
#pragma once

#include <functional>
#include <map>

#include "run/records.hpp"
#include "run/sqlite.hpp"

namespace assay::run {

struct Call {
  std::int64_t id = 0;
  std::size_t name = 0;  // a place in Run::call_names
  Moment moment;
  Time end = 0;
  std::int64_t result = 0;
  RangeNumber range = kNoRange;  // the innermost; a Scope may give a helper the one that it helps
  PathId path = 0;
  RangeNumber stored_range = kNoRange;  // the table's range_id
};

enum class WorkKind : std::uint8_t { kLaunch, kCopy, kMemset, kGraph };

inline constexpr std::array kWorkKinds = {WorkKind::kLaunch, WorkKind::kCopy, WorkKind::kMemset,
                                          WorkKind::kGraph};

std::string_view name_of(WorkKind kind);

struct Work {
  WorkKind kind = WorkKind::kLaunch;
  std::int64_t id = 0;
  std::int64_t call_id = 0;  // 0 if the call is not known
  Moment moment;             // of the call
  RangeNumber range = kNoRange;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  Time start = 0;
  Time end = 0;
  std::size_t kernel = 0;     // of a launch: a place in Run::kernels
  std::int64_t shape_id = 0;  // of a launch
  std::int64_t bytes = 0;
  std::string direction;  // of a copy
  PathId path = 0;        // of the call
  std::int64_t graph_node = 0;
  RangeNumber stored_range = kNoRange;  // as for a Call
};

struct KernelName {
  std::string name;
  std::string mangled;
};

// The call ids from `first` to `last`, inclusive.
struct CallSpan {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

class RowReader;
class Summaries;

class Run {
 public:
  explicit Run(Database database);

  [[nodiscard]] const std::string& name() const { return database_.name(); }
  [[nodiscard]] const Database& database() const { return database_; }
  [[nodiscard]] const RowReader& rows() const { return *rows_; }
  [[nodiscard]] Summaries& summaries() const { return *summaries_; }

  // Returns SQL that stands for the view `synchronisations`, and need not scan the table of calls.
  [[nodiscard]] std::string synchronisations() const;
  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& provenance() const {
    return provenance_;
  }
  [[nodiscard]] std::optional<std::string> fact(std::string_view name) const;
  [[nodiscard]] const std::vector<Loss>& losses() const { return losses_; }
  // Returns the losses that affect only paths, samples, ranges or the count of ranks. losses()
  // leaves these out.
  [[nodiscard]] const std::vector<Loss>& path_losses() const { return path_losses_; }
  [[nodiscard]] std::vector<Loss> all_losses() const;

  [[nodiscard]] const std::vector<std::string>& call_names() const { return call_names_; }

  // `call_name` is an index into call_names().
  [[nodiscard]] bool has_role(std::size_t call_name, Role role) const {
    return call_facts_[call_name].is(role);
  }

  // Returns for each of call_names() whether it has this role.
  [[nodiscard]] std::vector<bool> calls_with(Role role) const;

  [[nodiscard]] const std::vector<KernelName>& kernels() const { return kernels_; }
  [[nodiscard]] bool used_cuda() const { return used_cuda_; }

  // Whether the run holds the counters of chosen launches, and no calls.
  [[nodiscard]] bool is_profile() const;

  // Whether the run holds the trees of many ranks, and no calls.
  [[nodiscard]] bool is_merged() const;

  // Whether the times of the run's work say when it ran. A profile of Proton has only each kernel's
  // count and total time, so its launches share that time evenly and follow each other from 0.
  [[nodiscard]] bool has_timeline() const;

  [[nodiscard]] bool has_paths() const { return path_count_ > 0; }
  [[nodiscard]] std::size_t path_count() const { return path_count_; }

  // Returns the run's ranges, which are read from the file on first use.
  [[nodiscard]] const RangeList& ranges() const;

  // Returns the same ranges, with those of helpers nested in the ranges that they help.
  [[nodiscard]] const RangeList& ranges_with_helpers() const;

  // Returns the innermost range around a moment if helpers count. `stored` is the one if they do
  // not.
  [[nodiscard]] RangeNumber helped_range(const Moment& moment, RangeNumber stored) const;

  // Returns a number that identifies the device's GPU, and is the same in every process.
  [[nodiscard]] std::int64_t gpu_of(Pid pid, std::uint32_t device) const;
  [[nodiscard]] Shape shape(std::int64_t id) const;
  [[nodiscard]] std::string name_of(const Work& work) const;

  // Returns a span that holds every call that the process began in this time, and perhaps others.
  [[nodiscard]] std::optional<CallSpan> calls_between(Pid pid, Time start, Time end) const;

  // These two visit calls by id, and the work within a span in the order of its calls. Without a
  // span, for_each_work() visits all work by id, including work that has no call.
  void for_each_call(std::optional<CallSpan> span,
                     const std::function<void(const Call&)>& visit) const;
  void for_each_work(WorkKind kind, std::optional<CallSpan> span,
                     const std::function<void(const Work&)>& visit) const;
  [[nodiscard]] std::optional<Call> call(std::int64_t id) const;

  // These convert an id in the file to an index in memory, and raise if the run lacks the id.
  [[nodiscard]] std::size_t place_of(std::int64_t id, std::size_t count,
                                     std::string_view what) const {
    if (id < 1 || static_cast<std::size_t>(id) > count) fail_as_lacking(what, id);
    return static_cast<std::size_t>(id - 1);
  }
  [[nodiscard]] RangeNumber range_of(std::int64_t id) const {
    return id == 0 ? kNoRange : static_cast<RangeNumber>(place_of(id, range_count_, "range"));
  }
  [[nodiscard]] PathId path_of(std::int64_t id) const {
    return id == 0 ? 0 : static_cast<PathId>(place_of(id, path_count_, "path") + 1);
  }
  [[nodiscard]] RangeNumber range_at(const SqlStatement& row, int column) const {
    return range_of(row.integer(column));
  }
  [[nodiscard]] PathId path_at(const SqlStatement& row, int column) const {
    return path_of(row.integer(column));
  }

 private:
  [[noreturn]] void fail_as_lacking(std::string_view what, std::int64_t id) const;
  void for_each_launch(std::optional<CallSpan> span,
                       const std::function<void(const Work&)>& visit) const;
  [[nodiscard]] std::int64_t first_call_from(CallSpan span, Time time) const;

  Database database_;
  std::shared_ptr<const RowReader> rows_;
  std::shared_ptr<Summaries> summaries_;
  std::vector<std::pair<std::string, std::string>> provenance_;
  std::vector<Loss> losses_;
  std::vector<Loss> path_losses_;
  std::vector<std::string> call_names_;
  std::vector<CallFacts> call_facts_;
  std::vector<KernelName> kernels_;
  std::map<std::pair<Pid, std::uint32_t>, std::int64_t> gpus_;
  std::multimap<Pid, CallSpan> call_spans_;
  std::size_t range_count_ = 0;
  std::size_t path_count_ = 0;
  bool used_cuda_ = false;
  mutable bool has_listed_waiting_calls_ = false;
  mutable std::map<std::int64_t, Shape> shapes_;
  mutable std::optional<RangeList> ranges_;
  mutable std::optional<RangeList> ranges_with_helpers_;
  mutable std::optional<RangeIndex> helped_;
};

}  // namespace assay::run
