// Says what each communication kernel did. Its name tells little, so this gathers what PyTorch and
// NCCL said about the collective around the call that launched it.
#pragma once

#include <map>
#include <unordered_map>

#include "run/ranges.hpp"
#include "run/sqlite.hpp"

namespace assay::run {

class Writer;

// A run is sure to have the table of collectives only if its provenance has this key.
constexpr std::string_view kCollectivesKey = "collectives";

// Whatever is not known is empty.
struct Collective {
  std::string kind;  // such as "all_reduce"
  std::string type;  // of the elements, such as "bf16"

  // The size of the whole buffer of one rank, as nccl-tests counts it: an all_gather's output and a
  // reduce_scatter's input.
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> ranks;
  std::string group;  // the same in all the ranks that take part
};

bool is_communication_kernel(std::string_view name);

// Returns "all_gather" for "_allgather_base", "ncclAllGather" or "ncclDevKernel_AllGather_RING_LL".
std::string collective_kind(std::string_view name);

// Returns "bf16" for "BFloat16", which is how PyTorch names the type of a collective.
std::string element_type(std::string_view name);
std::optional<std::int64_t> bytes_of_elements(std::string_view type, std::int64_t count);

Collective collective_of_kernel(std::string_view name);

// Describes one of PyTorch's ranges such as "nccl:all_reduce", from inputs such as "f32[1024]".
Collective collective_of_range(std::string_view name, std::string_view inputs);

// Writes the collectives of one process.
class CollectiveWriter {
 public:
  // The launches that the thread makes in this time carry out `collective`.
  void add_request(Tid tid, Time start, Time end, Collective collective);

  // Takes a value of the range that began at this time, if it is one that NCCL's ranges have.
  void add_payload(Tid tid, Time time, std::string_view name, const Value& value);

  // `called` is missing if the launch has no call.
  void add_launch(std::int64_t id, std::string_view kernel, std::optional<Moment> called);
  void add_other_launch() { is_last_launch_kept_ = false; }

  // This does nothing unless the last launch was of a communication kernel.
  void describe_last_launch(const Collective& collective);

  void write(Pid pid, const RangeList& ranges, Writer& writer);

 private:
  struct Request {
    Moment moment;
    Time end = 0;
    Collective collective;
    std::int64_t calls = 1;  // of NCCL, whose sizes are summed in a group
    std::int64_t launches = 0;
    std::int64_t children = 0;
    Request* parent = nullptr;
  };
  struct Launch {
    std::int64_t id = 0;
    Collective named;
    Collective stated;
    std::optional<Moment> called;
    Request* request = nullptr;
  };

  void add_requests_of_ranges(const RangeList& ranges);
  [[nodiscard]] Collective collective_of_call(const Range& range, std::string_view name) const;
  void nest_requests();
  Request* request_at(const Moment& moment);
  static Collective described_by(const Request& request);

  std::vector<Request> requests_;
  std::vector<Launch> launches_;
  std::map<std::pair<Tid, Time>, Collective> payloads_;
  std::map<std::string, std::int64_t> group_sizes_;
  bool is_last_launch_kept_ = false;
};

}  // namespace assay::run
