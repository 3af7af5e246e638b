// Lists what to fix in a step, by the wall time that is at stake.
#pragma once

#include "analysis/step/idle_causes.hpp"
#include "analysis/trace/sites.hpp"

namespace assay::analysis {

// Most findings have the name of an IdleCause as their id. These three are about time that the GPU
// spends working.
constexpr std::string_view kTransfers = "transfers";
constexpr std::string_view kUnfused = "unfused";
constexpr std::string_view kTensorCoresUnused = "tensor_cores_unused";

struct StepFinding {
  std::string_view id;
  run::Time ns = 0;  // at stake, in all the steps
  std::string range;
  Site site;
  run::Time site_ns = 0;        // the part of `ns` at that site
  bool is_before_site = false;  // the site is only that of the next call
  std::string detail;           // the call, the operator or the kernel
  std::int64_t count = 0;       // of calls or launches, or of the places of scattered host work
  std::int64_t bytes = 0;

  // The time that the host waited in the calls, or that the kernels or copies took.
  run::Time spent_ns = 0;

  // The host work after a wait that would have been hidden, had the host been free to run ahead.
  run::Time hideable_ns = 0;

  bool is_in_data_loader = false;
  bool uses_graphs = false;
};

// Sums time by the path of a range. Most additions go to the same path as the one before.
class TimeByRange {
 public:
  TimeByRange() = default;
  TimeByRange(const TimeByRange&) = delete;
  TimeByRange& operator=(const TimeByRange&) = delete;
  ~TimeByRange() = default;

  // The text must outlive this object.
  run::Time& operator[](std::string_view path) {
    if (last_ == nullptr || path.data() != last_path_.data() || path.size() != last_path_.size()) {
      last_path_ = path;
      last_ = &times_[path];
    }
    return *last_;
  }

  [[nodiscard]] const std::map<std::string_view, run::Time>& all() const { return times_; }

 private:
  std::map<std::string_view, run::Time> times_;
  std::string_view last_path_;
  run::Time* last_ = nullptr;
};

// Where some time was spent: in which ranges, and at which paths.
struct Whereabouts {
  TimeByRange ranges;
  PathWeights seen;  // known by the call that is to blame, or by several samples within one piece
  PathWeights next;  // known only by the call that followed

  // Most short pieces have no sample, so the few samples in them stand for all their time.
  run::Time short_ns = 0;
  std::map<run::PathId, std::int64_t> samples_in_short;
  std::int64_t samples = 0;

  [[nodiscard]] bool is_seen() const { return !seen.empty() || samples > 0; }
  [[nodiscard]] PathWeights paths() const;

  // Shares `ns` out among the lines that hold it, the largest first. Returns none without paths.
  [[nodiscard]] std::vector<Sites::Share> lines(const Sites& sites, run::Time ns) const;
};

class FindingGatherer {
 public:
  // Returns the path of the innermost range at a moment. The text must outlive the gatherer.
  using RangeAt = std::function<std::string_view(const run::Moment&)>;

  FindingGatherer(const run::Run& run, const Sites& sites, RangeAt range_at);

  // For each process, add its steps and then their idle time, in order.
  void add_steps(const Activity& activity, const std::vector<Interval>& windows);
  void add_idle(const Activity& activity, const IdlePiece& piece, std::string_view range);

  // Adds a piece of idle time to `where`.
  void locate(const Activity& activity, const IdlePiece& piece, Whereabouts& where) const;

  // Leaves out what is less than a thousandth of `wall_ns`.
  [[nodiscard]] std::vector<StepFinding> ranked(run::Time wall_ns) const;

 private:
  struct Tally {
    StepFinding finding;
    Whereabouts where;
  };

  struct KernelTraits {
    bool is_vendors;
    bool is_streaming;
    bool is_plain_fp32_product;
    bool communicates;
  };

  Tally& tally_of(std::string_view id, const std::string& key = {});
  Tally& tally_of_call(const Activity& activity, const Activity::Call& call, IdleCause cause);
  void add_work(Tally& tally, const Activity& activity, const Activity::Work& work,
                run::Time stake);
  void add_blocking_calls(const Activity& activity, Interval window,
                          std::span<const Activity::Work> within);
  void add_chains(const Activity& activity, std::span<const Activity::Work> work);
  void add_exposed_transfers(const Activity& activity, Interval window,
                             std::span<const Activity::Work> within);
  void add_exposed_communication(Interval window, std::span<const Activity::Work> within);
  [[nodiscard]] std::vector<StepFinding> findings_of(const Tally& tally) const;
  [[nodiscard]] run::PathId path_of(const Activity& activity, const Activity::Call& call) const;

  const run::Run& run_;
  const Sites& sites_;
  RangeAt range_at_;
  std::vector<KernelTraits> traits_;
  std::map<std::pair<std::string_view, std::string>, Tally> tallies_;

  Tally* launch_bound_ = nullptr;  // it gets most pieces of a long run
  // The latest wait, and how far the host could still have been ahead without it.
  const Activity::Call* last_wait_ = nullptr;
  Tally* last_wait_tally_ = nullptr;
  run::Time lost_lead_ = 0;
};

}  // namespace assay::analysis
