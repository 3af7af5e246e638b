#include "analysis/communication/communication.hpp"
#include "fuzzer.hpp"
#include "import/open.hpp"

void assay::test::fuzz(base::Bytes input) {
  const std::filesystem::path path = as_file(input);
  if (!importer::kineto_importer().recognises({path, input})) return;
  std::ignore = analysis::communication_of({importer::open_run(path), "", run::Threads::kOwn});
}
