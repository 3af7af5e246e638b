// Extracts from one rank's run what a merge needs in order to pair its messages with other ranks'.
#pragma once

#include "collector/chunk_format.hpp"
#include "run/ranks.hpp"

namespace assay::analysis::mpi {

using run::Time;

struct Message {
  Time posted = 0;   // when the call that posted it began
  Time awaited = 0;  // the next two are the times of the call that completed it
  Time done = 0;
  std::int64_t bytes = -1;
  run::SpanNumber done_span = run::kNoSpan;  // none if it was never completed, or not captured
  run::Tid poster = 0;                       // 0 if its posting was not captured
  std::uint32_t communicator = 0;
  std::int32_t peer = -1;
  std::int32_t tag = -1;
  chunk::MessageKind kind = chunk::MessageKind::kNone;

  [[nodiscard]] bool is_collective() const { return kind >= chunk::MessageKind::kBarrier; }

  // Whether no rank can finish this before every rank has begun it.
  [[nodiscard]] bool synchronises() const;
};

struct RankLog {
  struct Communicator {
    std::string name;
    std::int64_t ranks = 0;  // 0 if it joins two groups
  };

  std::string doubt;  // why it has no messages, although the rank used MPI
  std::string clock;  // ranks with the same one have comparable starts
  Time clock_start = 0;
  Time epoch = 0;
  std::vector<Communicator> communicators;
  std::vector<Message> messages;  // in the order of posting

  // Returns nothing if MPI was not recorded. The run's calls must be its first spans, in order.
  static std::string pack(const run::Run& run, std::int64_t rank);
  static RankLog unpack(base::Bytes packed);
};

}  // namespace assay::analysis::mpi
