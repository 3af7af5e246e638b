#pragma once

#include <nvtx3/nvToolsExt.h>

namespace assay::collector {

// Makes one module's NVTX calls come here. Being the NVTX tool ourselves keeps ranges independent
// of which CUPTI is loaded, and of whether CUDA has started.
bool install_nvtx_handlers(NvtxGetExportTableFunc_t get_export_table);

}  // namespace assay::collector
