#include "import/nsys/nsys_payloads.hpp"

namespace assay::importer {

NsysPayloads::NsysPayloads(const NsysExport& source) {
  // These are the sizes of NVTX_PAYLOAD_ENTRY_TYPE_INT and its kin. A signed type's is negative.
  static const std::map<std::int64_t, int> kSizes = {{5, -4},  {6, 4},  {7, -8},  {8, 8},
                                                     {9, -8},  {10, 8}, {15, -4}, {16, 4},
                                                     {17, -8}, {18, 8}, {22, 8}};
  source.read("NVTX_PAYLOAD_SCHEMA_ENTRIES", "?domainId ?schemaId ?idx ?type ?name ?offset ?flags",
              "", [&](const run::SqlStatement& row) {
                const auto size = kSizes.find(row.integer(3));
                const bool is_placed = row.integer(2) == 0 || row.integer(5) > 0;
                if (size == kSizes.end() || !is_placed || row.integer(6) != 0) return;
                schemas_[{row.integer(0), row.integer(1)}][row.integer(2)] = {
                    std::string(row.text(4)), static_cast<std::uint64_t>(row.integer(5)),
                    static_cast<std::size_t>(std::abs(size->second)), size->second < 0};
              });
}

// A payload follows four 8-byte words: its domain, its schema, its size, and the size with these.
void NsysPayloads::write(base::Bytes data, const run::PayloadOwner& owner,
                         run::ProcessWriter& out) const {
  constexpr std::size_t kHeader = 32;
  if (data.size() < kHeader) return;
  const auto schema = schemas_.find({base::load<std::uint32_t>(data, 0, "a payload"),
                                     base::load<std::uint32_t>(data, 8, "a payload")});
  const auto size = base::load<std::uint64_t>(data, 16, "a payload");
  if (schema == schemas_.end() || size > data.size() - kHeader) return;
  data = data.substr(kHeader, size);
  for (const auto& [place, field] : schema->second) {
    if (field.offset > size || field.size > size - field.offset) continue;
    std::int64_t number = 0;
    if (field.size == sizeof number) {
      number = base::load<std::int64_t>(data, field.offset, "a payload");
    } else {
      number = base::load<std::int32_t>(data, field.offset, "a payload");
      if (!field.is_signed) number = static_cast<std::uint32_t>(number);
    }
    // SQLite's integers are signed, so a larger one keeps its digits as text.
    out.add_payload(owner, field.name,
                    number < 0 && !field.is_signed
                        ? run::Value(std::to_string(static_cast<std::uint64_t>(number)))
                        : run::Value(number));
  }
}

}  // namespace assay::importer
