#include "import/chunks/runtimes/messages.hpp"

namespace assay::importer {

void MessageWriter::write(const ChunkFile& file, const Notes& notes, run::ProcessWriter& out) {
  std::vector<std::size_t> ids;
  for (const auto& [name, ranks] : notes.runtimes.communicators) {
    const auto [entry, is_new] = communicators_.emplace(name, communicators_.size() + 1);
    if (is_new)
      writer_.table("communicator_names").add(entry->second, name, run::unless_zero(ranks));
    ids.push_back(entry->second);
  }
  const auto known = [](std::int64_t value) {
    return value < 0 ? std::nullopt : std::optional(value);
  };
  // A message that a later call completed is there twice, and its later form comes first.
  std::uint32_t last = 0;
  file.for_each_in_order<chunk::Message>(
      chunk::Type::kMessages,
      [](const chunk::Message& message) { return std::pair(message.number, ~message.is_done); },
      [&](const chunk::Message& message) {
        const auto kind = static_cast<std::size_t>(message.kind);
        if (kind >= chunk::kMessageKinds.size() || message.communicator >= ids.size())
          base::fail("damaged: a message is of no known kind or communicator");
        if (std::exchange(last, message.number) == message.number || kind == 0) return;
        writer_.table("message_rows")
            .add(notes.process.pid, out.id_of_call(message.posted_by),
                 out.id_of_call(message.done_by), chunk::kMessageKinds.at(kind),
                 ids[message.communicator], known(message.peer), known(message.tag),
                 known(message.bytes));
      });
}

}  // namespace assay::importer
