#include "base/text.hpp"
#include "fuzzer.hpp"
#include "import/shared/importer.hpp"
#include "importing.hpp"

void assay::test::fuzz(base::Bytes input) {
  // A count of millions is valid, but each launch is a row, and the fuzzer would stall on them.
  if (std::ranges::search_n(input, 6, true, {}, base::is_digit) ||
      std::ranges::adjacent_find(input, [](char a, char b) {
        return base::is_digit(a) && (b == 'e' || b == 'E');
      }) != input.end())
    return;
  const importer::ImportSource source = {as_file(input), input};
  const importer::Importer proton = importer::proton_importer();
  if (proton.recognises(source))
    write_and_open([&](run::Writer& writer) { proton.read(source, writer); });
}
