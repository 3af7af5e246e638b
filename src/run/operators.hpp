// The operators that a framework such as PyTorch ran, its tensors, and where Python was seen to be.
#pragma once

#include <unordered_map>

#include "collector/chunk_format.hpp"
#include "run/run.hpp"

namespace assay::run {

class Writer;

// A run is sure to have the tables of this file only if its provenance has their keys.
constexpr std::string_view kOperatorsKey = "operators";
constexpr std::string_view kShapesKey = "shapes";
constexpr std::string_view kTensorsKey = "tensors";
constexpr std::string_view kSightingsKey = "sightings";

// This loss concerns only operators and tensors: the calls and the GPU work are still complete.
constexpr std::string_view kMissingOperators = "missing_operators";

// Autograd wraps each node that it runs in an operator whose name starts like this.
constexpr std::string_view kBackwardPrefix = chunk::kBackwardPrefix;

struct OperatorRecord {
  std::string_view name;

  // The arguments, such as "bf16[8,1024], [1,1], True, _". A tensor has its type and its sizes, and
  // an underscore stands for a value that is not known.
  std::string_view inputs;

  Tid tid = 0;
  Time start = 0;
  Time end = 0;
  PathId path = 0;  // the Python functions and modules that called it, down to a line

  // A backward operator undoes the latest forward one that has the same link. 0 links nothing.
  std::uint64_t link = 0;
  bool is_backward = false;
};

// A change in the bytes that a framework's allocator has handed out on one GPU.
struct TensorRecord {
  Tid tid = 0;
  Time time = 0;
  std::uint32_t device = 0;
  std::uint64_t address = 0;
  std::int64_t bytes = 0;            // negative for a release
  std::int64_t allocated_bytes = 0;  // these two are the totals after the change
  std::int64_t reserved_bytes = 0;
  PathId path = 0;  // as of an operator, if it is known
};

// Writes these records for one process, and sets the keys of the provenance for them.
class OperatorWriter {
 public:
  OperatorWriter(Writer& writer, Pid pid) : writer_(writer), pid_(pid) {}

  // Add operators in order of their start, and the outer one first if two start together.
  void add(const OperatorRecord& record);

  // Add tensors in order of their time.
  void add(const TensorRecord& record);

  // A sighting says that a thread's Python code was at `path` at this time.
  void add_sighting(Tid tid, Time time, PathId path);

 private:
  void announce(bool& is_announced, std::string_view key);

  Writer& writer_;
  Pid pid_;
  std::unordered_map<Tid, std::vector<std::pair<std::int64_t, Time>>> open_;  // ids, and ends
  std::unordered_map<std::uint64_t, std::int64_t> forward_ids_;
  bool has_operators_ = false;
  bool has_shapes_ = false;
  bool has_tensors_ = false;
  bool has_sightings_ = false;
};

using OperatorNumber = std::uint32_t;  // a place in Operators::all()

constexpr OperatorNumber kNoOperator = std::numeric_limits<OperatorNumber>::max();

struct OperatorKind {
  std::string name;
  std::string inputs;
};

struct Operator {
  Moment moment;
  Time end = 0;
  std::uint32_t kind = 0;  // a place in Operators::kinds()
  OperatorNumber parent = kNoOperator;
  OperatorNumber forward = kNoOperator;  // the operator that this backward one undoes
  PathId path = 0;
};

// Holds all the operators of a run. A run without them gives an empty list.
class Operators {
 public:
  explicit Operators(const Run& run);

  [[nodiscard]] const std::vector<Operator>& all() const { return all_; }
  [[nodiscard]] const std::vector<OperatorKind>& kinds() const { return kinds_; }
  [[nodiscard]] const OperatorKind& kind_of(OperatorNumber number) const {
    return kinds_[all_[number].kind];
  }

  // Returns kNoOperator if there is none.
  [[nodiscard]] OperatorNumber innermost(const Moment& moment) const;

  // Counts the operators that the moment's thread began after it, and by `until`.
  [[nodiscard]] std::size_t count_begun(const Moment& after, Time until) const;

  // Returns the path that is to blame for an operator. In a backward pass, that is the path of the
  // forward operator.
  [[nodiscard]] PathId origin_of(OperatorNumber number) const;

  // Returns the backward operator that holds this one, or is this one, or else kNoOperator.
  [[nodiscard]] OperatorNumber backward_around(OperatorNumber number) const;

 private:
  [[nodiscard]] std::pair<std::span<const OperatorNumber>, std::size_t> begun_by(
      const Moment& moment) const;

  std::vector<Operator> all_;
  std::vector<OperatorKind> kinds_;
  std::map<std::pair<Pid, Tid>, std::vector<OperatorNumber>> by_thread_;
};

// Visits the tensors of each process in order of their time.
void for_each_tensor(const Run& run, const std::function<void(Pid, const TensorRecord&)>& visit);

void for_each_sighting(const Run& run, const std::function<void(const Moment&, PathId)>& visit);

// Returns the short name that inputs use for one of PyTorch's types, as "bf16" for "c10::BFloat16".
// Returns nothing if `type` is not the type of a tensor's elements.
std::optional<std::string_view> short_tensor_type(std::string_view type);

}  // namespace assay::run
