// Lays out what happened when, in a run or in each rank of a merged run.
#pragma once

#include "analysis/trace/gpu_time.hpp"
#include "analysis/tree/call_tree.hpp"

namespace assay::analysis {

struct TimelineSelection {
  static constexpr Interval kAllTime = {std::numeric_limits<run::Time>::min(),
                                        std::numeric_limits<run::Time>::max()};

  Interval time = kAllTime;
  std::string ranks;  // such as "0,4-7"; empty for all

  // Parses times such as "1.5s" or "200ms", which may be empty. A bare number is nanoseconds.
  static TimelineSelection parse(std::string_view from, std::string_view to, std::string ranks);

  [[nodiscard]] bool has_all_time() const {
    return time.start == kAllTime.start && time.end == kAllTime.end;
  }
};

// A lane holds nested spans of one kind, from one thread or stream. A span that overlaps another
// without nesting goes to a further lane.
struct Lane {
  struct Member {
    run::SpanNumber span = 0;
    std::uint32_t depth = 0;
  };

  // Beside the ranges of a thread, spans of that kind may be derived for a page.
  enum class Role : std::uint8_t { kRecorded, kProjected, kOperators };

  run::SpanKind kind = run::SpanKind::kCall;
  run::Pid pid = 0;
  std::uint32_t number = 0;     // of the thread or stream
  std::vector<Member> members;  // by start, outer ones first
  Role role = Role::kRecorded;

  [[nodiscard]] bool is_of_stream() const {
    return kind == run::SpanKind::kGpuWork || role == Role::kProjected;
  }
  [[nodiscard]] bool has_samples() const {
    return kind == run::SpanKind::kCpuSample || kind == run::SpanKind::kRealSample;
  }
};

class Timeline {
 public:
  using Rank = std::optional<std::int64_t>;  // none in a run that is not merged

  // One rank, or the whole run.
  struct Part {
    Rank rank;
    const std::vector<run::Span>& spans;
    std::vector<Lane> lanes;  // of the spans in the selected time, by process, thread and stream
  };

  // A shape that is to be read also adds lanes of operators, and of ranges projected onto streams.
  Timeline(run::Scope scope, TimelineSelection selection, const TreeShape& shape = {});

  [[nodiscard]] const run::Scope& scope() const { return scope_; }
  [[nodiscard]] const TimelineSelection& selection() const { return selection_; }

  // Returns the call tree of all ranks and all time. Spans refer to its nodes.
  [[nodiscard]] const CallTree& tree() const { return tree_; }

  [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
  void with_part(Rank rank, const std::function<void(const Part&)>& use) const;

  // Returns the times in which none of the part's work ran: over the whole length of the scope's
  // ranges, or else between the first work and the last and throughout `step`.
  [[nodiscard]] std::vector<Interval> idle_gaps(const Part& part,
                                                std::optional<Interval> step) const;

  // Returns the reasons why something may be missing from the timeline.
  [[nodiscard]] std::vector<std::string> doubts() const;

  // Returns a name such as "rank 3" or "app (1234)".
  [[nodiscard]] std::string process_name(Rank rank, run::Pid pid) const;

  // Returns a name such as "thread 1234", "worker (1235)" or "stream 7".
  [[nodiscard]] std::string lane_name(const Lane& lane) const;

  // Returns the name of a span's call, range or GPU work, or of the function that a sample fell in.
  [[nodiscard]] const std::string& name_of(const run::Span& span) const;

  // Returns a metric's exclusive values within the selection.
  [[nodiscard]] Column values_of(const std::string& metric) const;

 private:
  [[nodiscard]] std::vector<Lane> lanes_of(const std::vector<run::Span>& spans) const;

  run::Scope scope_;
  TimelineSelection selection_;
  std::vector<run::Span> spans_;
  CallTree tree_;
  std::vector<Rank> ranks_;
  std::size_t first_projected_ = SIZE_MAX;  // among the spans
  std::size_t first_operator_ = SIZE_MAX;
  std::map<run::Pid, std::string> processes_;
  std::map<std::pair<run::Pid, run::Tid>, std::string> threads_;
};

// Returns the function, range or call that a loop, line or instruction is part of. Any other node
// is returned as it is.
NodeId without_detail(const structure::Contexts& contexts, NodeId node);

}  // namespace assay::analysis
