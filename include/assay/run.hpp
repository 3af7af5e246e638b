/// Records or opens a run of a program, and answers questions about its calls, GPU work and ranges.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "assay/binary.hpp"
#include "assay/export.hpp"
#include "assay/result.hpp"
#include "assay/tree.hpp"

namespace assay {

/// A call of the CUDA runtime or driver. Times are nanoseconds since the recording began.
struct Call {
  std::int64_t id = 0;
  std::string name;  ///< without suffixes such as _v7000 or _ptsz
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::int64_t result = 0;    ///< a cudaError_t or CUresult
  std::int64_t range_id = 0;  ///< the innermost range around it, or 0
};

/// One piece of GPU work that a call started.
struct Work {
  std::string kind;     ///< "launch", "copy", "memset", or "graph" for one that was traced whole
  std::int64_t id = 0;  ///< within its kind
  std::string name;     ///< the kernel, or a direction such as "device_to_host"
  std::uint32_t pid = 0;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::int64_t bytes = 0;
  std::array<std::uint32_t, 3> grid = {};
  std::array<std::uint32_t, 3> block = {};
  std::int64_t call_id = 0;  ///< 0 if the call was not recorded
  std::int64_t range_id = 0;
};

/// An NVTX range.
struct Range {
  std::int64_t id = 0;
  std::string name;
  std::string domain;
  std::string path;
  std::int64_t parent_id = 0;  ///< 0 if it has no parent
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

/// Records that a run lacks.
struct Loss {
  std::string name;
  std::int64_t count = 0;
  std::string detail;
};

/// Whose calls a push/pop range holds: its own thread's, those of any thread of its process, or its
/// own and those of helpers: threads with no range of their own, such as PyTorch's backward pass.
enum class Threads : std::uint8_t { kOwn, kAny, kOwnAndHelpers };

/// A whole run, or every instance of a range in it. GPU work belongs where its call does. Where an
/// answer could be wrong, as when records were lost, these functions throw CannotTell.
class ASSAY_API Scope {
 public:
  [[nodiscard]] std::vector<Scope> instances() const;

  /// Returns all instances as one, so that assertions are about their sum.
  [[nodiscard]] Scope together() const;

  /// Narrows the scope to the launches of kernels that fit a name, mangled name, glob or /regex/.
  [[nodiscard]] Scope kernel(const std::string& name) const;

  /// Returns the selected ranges. For a whole run it returns all ranges, parents first.
  [[nodiscard]] std::vector<Range> ranges() const;

  /// calls(), launches() and copies() list their items in the order in which the calls were made.
  [[nodiscard]] std::vector<Call> calls() const;
  [[nodiscard]] std::vector<Work> launches() const;
  [[nodiscard]] std::vector<Work> copies() const;

  /// Sums a check file's quantity, such as "synchronisations" or "kernel_ns", over all instances.
  [[nodiscard]] std::int64_t total(const std::string& quantity) const;

  /// Evaluates an expression such as "sum(load_sectors)" or "duration". The run must be a profile.
  [[nodiscard]] double metric(const std::string& expression) const;

  /// Judges every launch of a profile by a claim such as "store_sectors == store_requests".
  [[nodiscard]] Result check_metrics(const std::string& claim) const;

  /// Returns where the time of all instances went: call paths, ranges, kernels, loops and lines.
  [[nodiscard]] TreeNode tree() const;

  /// Evaluates a formula such as "frame('solve', gpu_ns)", leaving out what is not attributed.
  [[nodiscard]] double tree_value(const std::string& formula) const;

  /// Judges a claim such as "frame('MPI_*', cpu_ns) < 0.1 * cpu_ns".
  [[nodiscard]] Result check_tree(const std::string& claim) const;

  /// Each check below judges every instance. `bound` is as in a check file: "0", ">= 1", "2..4".
  [[nodiscard]] Result check_quantity(const std::string& name, const std::string& bound) const;
  [[nodiscard]] Result check_call_count(const std::string& glob, const std::string& bound) const;
  [[nodiscard]] Result check_operator_count(const std::string& glob,
                                            const std::string& bound) const;
  [[nodiscard]] Result check_operator_ns(const std::string& glob, const std::string& bound) const;
  [[nodiscard]] Result check_calls(const std::vector<std::string>& names) const;
  [[nodiscard]] Result check_kernels(const std::vector<std::string>& names) const;

  /// Says what holds each launch back, as `assay triage` does.
  [[nodiscard]] TriageReport triage(const TriageOptions& options = {}) const;

  /// Lists the collectives, and names the rank that the others wait for. With `allow_doubts` it
  /// answers even if records or ranks are missing.
  [[nodiscard]] CommunicationReport communication(bool allow_doubts = false) const;

  /// Compares this run or range with a newer one, as `assay diff` does.
  [[nodiscard]] Gate diff(const Scope& newer, const RunDiffOptions& options = {}) const;

  /// Returns a label for messages, such as "step/diamond (3 instances) of run.assay".
  [[nodiscard]] std::string description() const;

 private:
  friend class Run;
  friend struct Internals;
  struct Impl;

  explicit Scope(Impl impl);

  std::shared_ptr<const Impl> impl_;
};

struct TraceOptions {
  std::filesystem::path output;  ///< where to keep the run file, if anywhere
  std::filesystem::path working_folder;
  std::map<std::string, std::string> environment;  ///< added to this process's
  std::string tool = "assay";                      ///< or "nsys"
  std::vector<std::string> tool_options;
  std::string capture;  ///< a range, or "cudaProfilerStart"
  bool all_calls = false;
  bool cache = false;
  std::vector<std::string> inputs;
  int exit_status = 0;  ///< the status that the program should end with

  bool stacks = false;            ///< the call path of each CUDA call
  bool cpu = false;               ///< call paths, and samples of every thread
  bool pc = false;                ///< samples of the GPU's program counters
  double cpu_rate = 200;          ///< per second
  std::string cpu_clock = "cpu";  ///< or "real" or "perf"
  std::uint64_t pc_period = 0;    ///< in cycles; 0 gives 4096, or 262144 if continuous
  bool no_sources = false;        ///< do not keep the text of source files in the run
  bool operators = false;         ///< PyTorch's operators, which `stacks` and `shapes` record too
  bool shapes = false;            ///< the sizes of their inputs
  std::string pc_mode = "exact";  ///< or "continuous", which lets kernels overlap
  bool counters = false;          ///< the use of the SMs, tensor cores, DRAM and links over time
  double counter_rate = 2000;     ///< per second
  std::vector<std::string> cpu_events;  ///< such as "page_faults"; they need `cpu`
  bool mpi = false;                     ///< MPI's calls, with their paths, peers and bytes
  bool openmp = false;                  ///< OpenMP's regions, tasks and waits
  bool opencl = false;                  ///< OpenCL's calls, kernels and copies
};

struct ProfileOptions {
  std::vector<std::string> metrics;  ///< by default, what triage needs
  std::vector<std::string> kernels;
  std::vector<std::string> include;  ///< ranges
  std::vector<std::string> exclude;
  std::uint64_t skip = 0;
  std::optional<std::uint64_t> count;
  std::size_t repeats = 1;
  TraceOptions recording;       ///< its `tool` must be "assay" or "ncu"
  bool helper_threads = false;  ///< `include` and `exclude` hold the launches of helper threads too
  bool distinct = false;        ///< one launch of each kernel and shape stands for its repeats
  bool flush_caches = false;    ///< before each pass over a launch
};

/// A recorded run. It is also the Scope that covers the whole run.
class ASSAY_API Run : public Scope {
 public:
  using Value = std::variant<std::monostate, std::int64_t, double, std::string>;
  using Row = std::map<std::string, Value>;

  /// Opens a run file, a report of Nsight, or ncu's CSV. If the program ended with another status
  /// than `exit_status`, it may have stopped short, so questions to the run's scopes throw.
  explicit Run(const std::filesystem::path& path, int exit_status = 0);

  /// Records a program, as `assay trace` does.
  static Run trace(const std::vector<std::string>& command, const TraceOptions& options = {});

  /// Records the hardware counters of a program's kernels, as `assay profile` does.
  static Run profile(const std::vector<std::string>& command, const ProfileOptions& options = {});

  /// Selects a range by a path such as "step/diamond". Throws with the nearest paths if none fits.
  /// It holds its own thread's calls, but an assertion cannot tell if helpers would change its
  /// verdict.
  [[nodiscard]] Scope range(const std::string& path) const;
  [[nodiscard]] Scope range(const std::string& path, Threads threads) const;

  [[nodiscard]] std::vector<Work> work_of(const Call& call) const;
  [[nodiscard]] std::optional<Call> call_of(const Work& work) const;

  /// Runs one read-only SQL statement. Unlike a Scope, it answers even if records were lost.
  [[nodiscard]] std::vector<Row> sql(const std::string& query) const;

  [[nodiscard]] std::map<std::string, std::string> provenance() const;
  [[nodiscard]] std::vector<Loss> losses() const;

  /// Returns the code that ran, which a profile or a trace with `pc` holds. Such a trace has
  /// JIT-compiled kernels too.
  [[nodiscard]] Binary binary() const;

  /// Whether the run came from the cache, in which case the program was not started.
  [[nodiscard]] bool is_cached() const;

  /// Returns the notes of the recording: whether the cache was used, or why not, and any warnings.
  [[nodiscard]] std::vector<std::string> notes() const;

  void save(const std::filesystem::path& path) const;

 private:
  friend class Recorder;
  friend struct Internals;
  struct Source;

  explicit Run(const Source& source);
};

}  // namespace assay
