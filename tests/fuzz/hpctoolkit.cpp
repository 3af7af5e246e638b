#include "importing.hpp"

void assay::test::fuzz(base::Bytes input) {
  as_files(input, {"meta.db", "profile.db", "trace.db"});
  import_with(importer::hpctoolkit_importer(), {scratch_folder()});
}
