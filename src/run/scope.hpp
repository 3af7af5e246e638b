// A scope is the part of a run that a question is about: the whole run, or some of its ranges. Each
// of those ranges is an instance of the scope.
#pragma once

#include <memory>

#include "run/run.hpp"

namespace assay::run {

class Scope {
 public:
  // If `path` is empty, the scope is the whole run, as one instance.
  Scope(std::shared_ptr<const Run> run, std::string path, Threads threads);

  [[nodiscard]] const Run& run() const { return *run_; }
  [[nodiscard]] const std::shared_ptr<const Run>& shared_run() const { return run_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Threads threads() const { return threads_; }
  [[nodiscard]] bool is_together() const { return is_together_; }
  [[nodiscard]] bool is_whole() const { return members_.empty(); }
  [[nodiscard]] const std::vector<RangeNumber>& members() const { return members_; }
  [[nodiscard]] std::size_t size() const {
    return is_together_ || is_whole() ? 1 : members_.size();
  }

  // Returns the run's ranges, nested as this scope's rule for threads has them.
  [[nodiscard]] const RangeList& ranges() const {
    return threads_ == Threads::kOwn ? run_->ranges() : run_->ranges_with_helpers();
  }

  // Returns the innermost of ranges() around a moment. `stored` is the table's range_id for it.
  [[nodiscard]] RangeNumber range_at(const Moment& moment, RangeNumber stored) const {
    return threads_ == Threads::kOwn ? stored : run_->helped_range(moment, stored);
  }

  [[nodiscard]] Scope instance(std::size_t index) const;

  // Returns a scope that treats the same ranges as a single instance.
  [[nodiscard]] Scope together() const;

  // Returns a scope of the same ranges, with another rule for which threads' calls they hold.
  [[nodiscard]] Scope with_threads(Threads threads) const;

  // Returns the ranges of an instance, or none if the scope is the whole run.
  [[nodiscard]] std::span<const RangeNumber> ranges_of(std::size_t index) const;

  // Returns the name of an instance for messages, such as "step/diamond (2 of 3)".
  [[nodiscard]] std::string describe(std::size_t index) const;

  // Calls `visit` with the number of each instance that a call made at `moment` belongs to. This
  // goes by time and not by the tree of ranges, which misses ranges that overlap.
  template <class Visit>
  void for_each_instance_at(const Moment& moment, const Visit& visit) const {
    if (is_whole()) {
      visit(std::size_t{0});
    } else if (is_together_) {
      if (index_.innermost(moment) != kNoRange) visit(std::size_t{0});
    } else {
      std::size_t open = 0;
      index_.for_each_around(moment, [&](RangeNumber range) {
        if (++open > kMostOpen) fail_as_too_deep();
        visit(
            static_cast<std::size_t>(std::ranges::lower_bound(members_, range) - members_.begin()));
      });
    }
  }

  // Both pass `visit` the instance's number. Work belongs where its call does, whenever it ran.
  // The `range` of each call and piece of work is that of range_at().
  void for_each_call(const std::function<void(std::size_t, const Call&)>& visit) const;
  void for_each_work(WorkKind kind,
                     const std::function<void(std::size_t, const Work&)>& visit) const;

  // Visits each row of `source`, a table or query with a call_id. `columns` come first in the row.
  void for_each_row(std::string_view columns, std::string_view source,
                    const std::function<void(std::size_t, const SqlStatement&)>& visit) const;

  // Returns the reasons why records may be missing from this scope, if there are any.
  [[nodiscard]] std::vector<std::string> loss_doubts() const;

  // Returns loss_doubts(), or the reason why the run cannot answer questions about CUDA at all.
  [[nodiscard]] std::vector<std::string> doubts() const;

  // Returns a doubt if this scope is the whole run but only a part of the program was captured.
  [[nodiscard]] std::optional<std::string> capture_doubt() const;

 private:
  // Each event counts for every open instance, so without this limit the time could be quadratic.
  static constexpr std::size_t kMostOpen = 1000;

  Scope(std::shared_ptr<const Run> run, std::string path, Threads threads,
        std::vector<RangeNumber> members, const RangeIndex& sibling);

  [[nodiscard]] std::optional<CallSpan> call_span() const;
  [[noreturn]] void fail_as_too_deep() const;
  [[nodiscard]] bool is_touched_by(const Loss& loss) const;

  std::shared_ptr<const Run> run_;
  std::string path_;
  Threads threads_;
  std::vector<RangeNumber> members_;
  RangeIndex index_;
  bool is_together_ = false;
};

// Returns a loss as text, such as "3 dropped in process 7: <detail>".
std::string describe(const Loss& loss);

}  // namespace assay::run
