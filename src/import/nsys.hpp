#pragma once

#include "import/nsys_export.hpp"
#include "run/writer.hpp"

namespace assay::importer {

void import_nsys(const NsysExport& source, run::Writer& writer);

}  // namespace assay::importer
