#include "analysis/mpi/rank_log.hpp"

#include "base/text.hpp"
#include "run/parallel/runtimes.hpp"
#include "run/writer.hpp"

namespace assay::analysis::mpi {
namespace {

using chunk::MessageKind;

std::string why_unpaired(const run::Run& run, std::int64_t rank) {
  run::SqlStatement row = run.database().query(
      "SELECT count(*), min(rank) FROM processes WHERE pid IN (SELECT pid FROM message_rows)");
  row.next();
  if (row.integer(0) == 0) return "it has no messages";
  if (row.integer(0) > 1) return "several of its processes used MPI";
  return row.integer(1) == rank ? "" : fmt::format("MPI gave it the rank {}", row.integer(1));
}

void pack_messages(const run::Run& run, base::Packer& out) {
  run::SqlStatement row = run.database().query(
      "SELECT kind, communicator_id - 1, ifnull(peer, -1), ifnull(tag, -1), ifnull(bytes, -1), "
      "ifnull(p.tid, 0), ifnull(done_call_id, 0), p.start_ns, d.start_ns, d.end_ns "
      "FROM message_rows m LEFT JOIN call_rows p ON p.id = call_id "
      "LEFT JOIN call_rows d ON d.id = done_call_id ORDER BY m.rowid");
  while (row.next()) {
    out.add(std::ranges::find(chunk::kMessageKinds, row.text(0)) - chunk::kMessageKinds.begin());
    for (int column = 1; column < row.column_count(); ++column) out.add(row.integer(column));
  }
}

}  // namespace

bool Message::synchronises() const {
  return kind == MessageKind::kBarrier || (kind == MessageKind::kAllReduce && bytes > 0);
}

std::string RankLog::pack(const run::Run& run, std::int64_t rank) {
  if (run.fact(run::kMpiKey) != run::kRecorded) return {};
  base::Packer out;
  const std::string doubt = why_unpaired(run, rank);
  out.add(doubt);
  out.add(run.fact(run::kClockKey).value_or(fmt::format("of rank {}", rank)));
  for (const std::string_view key : {run::kClockStartKey, run::kEpochKey})
    out.add(base::parse_integer(run.fact(key).value_or("")).value_or(0));
  for (auto row = run.database().query("SELECT name, ranks FROM communicator_names ORDER BY id");
       row.next() && !row.text(0).empty();) {
    out.add(row.text(0));
    out.add(row.integer(1));
  }
  out.add("");
  if (doubt.empty()) pack_messages(run, out);
  return out.bytes();
}

RankLog RankLog::unpack(base::Bytes packed) {
  base::Unpacker in(packed);
  RankLog log = {std::string(in.text()), std::string(in.text()), in.number(), in.number()};
  for (std::string_view name; !(name = in.text()).empty();)
    log.communicators.push_back({std::string(name), in.number()});
  while (!in.is_done()) {
    Message& message = log.messages.emplace_back();
    message.kind = static_cast<MessageKind>(in.place(chunk::kMessageKinds.size()));
    message.communicator = in.place(log.communicators.size());
    message.peer = static_cast<std::int32_t>(in.number());
    message.tag = static_cast<std::int32_t>(in.number());
    message.bytes = in.number();
    message.poster = static_cast<run::Tid>(in.number());
    message.done_span = static_cast<run::SpanNumber>(in.number() - 1);
    message.posted = in.number();
    message.awaited = in.number();
    message.done = in.number();
  }
  return log;
}

}  // namespace assay::analysis::mpi
