#include "import/chunks/chunk_file.hpp"

namespace assay::importer {

ChunkFile::ChunkFile(const std::filesystem::path& path) : path_(path), file_(path) {
  base::Bytes rest = file_.bytes();
  while (rest.size() >= sizeof(chunk::Header)) {
    const auto header = base::load<chunk::Header>(rest, 0, "a chunk");
    if (header.magic != chunk::Header().magic || !base::fits(rest, sizeof header, header.bytes))
      break;
    if (header.version != chunk::kVersion) {
      base::fail("this release reads chunks of version {}, not {}", chunk::kVersion,
                 header.version);
    }
    if (header.type < chunk::Type::kNotes || header.type > chunk::kLastType) break;
    chunks_.emplace_back(header.type, rest.substr(sizeof header, header.bytes));
    release(rest.substr(0, sizeof header));
    rest.remove_prefix(sizeof header + header.bytes);
  }
  is_cut_ = !rest.empty() || chunks_.empty();
}

// The system maps more than is touched, so all pages are given back from time to time.
void ChunkFile::release(base::Bytes part) const {
  constexpr std::size_t kMappedAround = 256 << 10;
  constexpr std::size_t kMostMapped = 32 << 20;
  touched_bytes_ += part.size() + kMappedAround;
  if (touched_bytes_ < kMostMapped) return;
  touched_bytes_ = 0;
  file_.release(file_.bytes());
}

std::vector<base::Bytes> ChunkFile::chunks_of(chunk::Type type) const {
  std::vector<base::Bytes> found;
  for (const auto& [its_type, bytes] : chunks_) {
    if (its_type == type) found.push_back(bytes);
  }
  return found;
}

void ChunkFile::for_each_note(const NoteVisitor& visit) const {
  for (const base::Bytes bytes : chunks_of(chunk::Type::kNotes)) {
    for (std::uint64_t at = 0; at < bytes.size();) {
      const auto note = base::load<chunk::Note>(bytes, at, "a note");
      at += sizeof note;
      const base::Bytes text = base::slice(bytes, at, note.text_bytes, "a note's text");
      at += text.size();
      const base::Bytes detail = base::slice(bytes, at, note.detail_bytes, "a note's text");
      at += detail.size();
      visit(note, text, detail);
    }
    release(bytes);
  }
}

}  // namespace assay::importer
