// Declares the readers of rocprofv3's three formats, and the writer of what they read.
#pragma once

#include "import/rocprof/records.hpp"
#include "import/shared/importer.hpp"

namespace assay::importer::rocprof {

constexpr std::string_view kTool = "rocprofv3";

bool is_json(const std::filesystem::path& path);
void read_json(const std::filesystem::path& path, Processes& processes);

bool is_rocpd(const ImportSource& source);
void read_rocpd(const std::filesystem::path& path, Processes& processes);

// Reads the CSV files of one process, each of which has one domain. Files that were converted from
// a database may hold several processes.
void read_csv(const std::vector<std::filesystem::path>& files, std::optional<Decimal> decimal,
              Processes& processes);

// Writes files of `--pmc` as a profile.
void write_counters(const std::vector<std::filesystem::path>& files, std::optional<Decimal> decimal,
                    run::Writer& writer);

void write_trace(Processes& processes, run::Writer& writer);

}  // namespace assay::importer::rocprof
