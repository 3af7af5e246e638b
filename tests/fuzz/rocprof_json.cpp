#include "importing.hpp"

void assay::test::fuzz(base::Bytes input) {
  import_with(importer::rocprof_importer(), {as_file(input), input});
}
