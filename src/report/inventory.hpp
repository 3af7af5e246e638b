// Lists of things: the images of a file, files written, the cache, the doctor's findings.
#pragma once

#include <filesystem>
#include <vector>

#include "analysis/doctor.hpp"
#include "base/cache.hpp"
#include "report/format.hpp"
#include "sass/program.hpp"

namespace assay::report {

// With `details`, also each cubin's toolchain, attributes, sections and symbols.
std::string render_images(const sass::Program& program, const std::vector<std::size_t>& images,
                          bool details, const Format& format);
std::string render_files(const std::vector<std::filesystem::path>& files, const Format& format);
std::string render_cache(const base::Cache& cache, const Format& format);
std::string render_diagnoses(const std::vector<analysis::Diagnosis>& diagnoses,
                             const Format& format);

}  // namespace assay::report
