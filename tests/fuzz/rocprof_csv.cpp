// The importer goes by a file's columns, so any part of the input may be of any kind.
#include "importing.hpp"

void assay::test::fuzz(base::Bytes input) {
  as_files(input, {"7_agent_info.csv", "7_hip_api_trace.csv", "7_kernel_trace.csv",
                   "7_marker_api_trace.csv", "7_memory_copy_trace.csv"});
  import_with(importer::rocprof_importer(), {scratch_folder()});
}
