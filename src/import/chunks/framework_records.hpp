// Adds what the collector saw of Python and PyTorch to a run: operators, tensors and sightings.
#pragma once

#include "import/chunks/chunk_file.hpp"
#include "run/writer.hpp"

namespace assay::importer {

void write_framework_records(const ChunkFile& file, run::Pid pid, std::int64_t origin,
                             run::Writer& writer);

}  // namespace assay::importer
