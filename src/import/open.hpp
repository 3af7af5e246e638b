// Opens a run from any file or folder that Assay can read, and recognises the format by content.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "import/shared/importer.hpp"
#include "run/run.hpp"
#include "run/writer.hpp"

namespace assay::importer {

bool looks_like_run(const std::filesystem::path& path);

std::shared_ptr<const run::Run> open_run(const std::filesystem::path& path);

// Opens a file that is already a run file, without importing. Messages call it `name`.
std::shared_ptr<const run::Run> open_run_file(const std::filesystem::path& path, std::string name);

// Raises unless `path` is free, empty or a run file.
void require_replaceable(const std::filesystem::path& path);

// Writes a run file, atomically.
void write_run(const std::filesystem::path& path, const std::function<void(run::Writer&)>& fill,
               const run::Finisher& finisher = {});

// Converts a run of any format that Assay reads into a run file.
void convert_run(const std::filesystem::path& source, const std::filesystem::path& target,
                 std::optional<Decimal> decimal = {}, const run::Finisher& finisher = {});

}  // namespace assay::importer
