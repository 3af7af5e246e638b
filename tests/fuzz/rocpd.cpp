#include "importing.hpp"

void assay::test::fuzz(base::Bytes input) {
  if (input.starts_with(run::kSqliteMagic))
    import_with(importer::rocprof_importer(), {as_file(input), input});
}
