#pragma once

#include "import/nsys_export.hpp"
#include "run/writer.hpp"

namespace assay::importer {

// A globalPid or globalTid holds the machine, the process and the thread, 24 bits each.
constexpr int kIdBits = 24;
constexpr std::uint32_t low_id(std::int64_t global) { return global & ((1 << kIdBits) - 1); }

// `key` is a globalPid without its thread bits. Ranges still open at `end` get that end.
void import_nsys_process(const NsysExport& source, std::int64_t key, bool used_cuda, run::Time end,
                         run::Writer& writer);

}  // namespace assay::importer
