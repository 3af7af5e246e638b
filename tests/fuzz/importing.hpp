#pragma once

#include <functional>

#include "fuzzer.hpp"
#include "import/shared/importer.hpp"
#include "run/run.hpp"
#include "run/writer.hpp"

namespace assay::test {

inline void write_and_open(const std::function<void(run::Writer&)>& fill) {
  const run::Database database = run::Database::create({}, "input");
  run::Writer writer(database);
  fill(writer);
  writer.finish();
  std::ignore = run::Run(database).ranges();
}

// Imports the file or folder, if the importer takes it for one of its own.
inline void import_with(const importer::Importer& importer, const importer::ImportSource& source) {
  if (importer.recognises(source))
    write_and_open([&](run::Writer& writer) { importer.read(source, writer); });
}

// Writes the parts of the input, which "<next file>" divides, to the scratch folder.
inline void as_files(base::Bytes input, std::initializer_list<std::string_view> names) {
  constexpr std::string_view kDivider = "<next file>";
  for (const std::string_view name : names) {
    const base::Bytes part = input.substr(0, input.find(kDivider));
    std::filesystem::remove(scratch_folder() / name);
    if (!part.empty()) as_file(part, name);
    input.remove_prefix(std::min(part.size() + kDivider.size(), input.size()));
  }
}

}  // namespace assay::test
