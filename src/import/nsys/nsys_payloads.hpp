// Reads the whole numbers in the NVTX payloads of an export, such as the sizes of NCCL's messages.
#pragma once

#include "import/nsys/nsys_export.hpp"
#include "run/process_writer.hpp"

namespace assay::importer {

class NsysPayloads {
 public:
  explicit NsysPayloads(const NsysExport& source);

  // `data` is a cell of the column binaryData. Whatever in it is not understood is passed over.
  void write(base::Bytes data, const run::PayloadOwner& owner, run::ProcessWriter& out) const;

 private:
  struct Field {
    std::string name;
    std::uint64_t offset = 0;
    std::size_t size = 0;
    bool is_signed = false;
  };

  // The keys are a domain and a schema, and then the field's place in it.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::map<std::int64_t, Field>> schemas_;
};

}  // namespace assay::importer
