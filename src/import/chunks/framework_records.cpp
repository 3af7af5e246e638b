#include "import/chunks/framework_records.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "import/chunks/notes.hpp"
#include "run/operators.hpp"

namespace assay::importer {
namespace {

using structure::FrameKind;

// Turns the detail of a kOperatorKind note into the inputs of a run::OperatorRecord.
std::string inputs_text(std::string_view detail) {
  std::vector<std::string> inputs;
  while (!detail.empty()) {
    const std::string_view type = base::take_until(detail, '\0');
    std::string value(base::take_until(detail, '\0'));
    std::erase(value, ' ');
    if (const auto element = run::short_tensor_type(type)) {
      inputs.push_back(fmt::format("{}[{}]", *element, value));
    } else {
      inputs.push_back(value.empty() ? "_" : value);
    }
  }
  return fmt::to_string(fmt::join(inputs, ", "));
}

template <class Entry>
Entry& numbered(std::vector<Entry>& entries, std::uint64_t number) {
  if (number < 1 || number > entries.size())
    base::fail("damaged: the description of an operator or a site is missing");
  return entries[number - 1];
}

class SiteNamer {
 public:
  explicit SiteNamer(structure::Contexts& paths) : paths_(paths) {}

  void add_function(std::string_view name, std::string_view file) {
    functions_.push_back({std::string(name), std::string(file)});
  }

  void add_site(std::uint64_t caller, std::uint64_t function_and_line) {
    const Site above = caller == 0 ? Site() : numbered(sites_, caller);
    const auto& [name, file] = numbered(functions_, function_and_line >> 32);
    const std::int64_t line = static_cast<std::uint32_t>(function_and_line);
    const structure::Frame frame = {file.empty() ? FrameKind::kModule : FrameKind::kPython, name,
                                    std::filesystem::path(file).filename(), above.place};
    sites_.push_back({paths_.child(above.node, frame),
                      line > 0 ? structure::Place{file, line} : structure::Place()});
  }

  run::PathId path_of(std::uint32_t number) {
    if (number == 0) return 0;
    Site& site = numbered(sites_, number);
    if (site.path == 0) {
      site.path = site.place.file.empty()
                      ? site.node
                      : paths_.child(site.node, structure::Frame::line_at(site.place));
    }
    return site.path;
  }

 private:
  struct Function {
    std::string name;
    std::string file;  // empty for a module
  };

  struct Site {
    structure::NodeId node = structure::kRoot;
    structure::Place place;  // within the node's function
    run::PathId path = 0;    // down to that place, once it is needed
  };

  structure::Contexts& paths_;
  std::vector<Function> functions_;
  std::vector<Site> sites_;
};

}  // namespace

void write_framework_records(const ChunkFile& file, run::Pid pid, std::int64_t origin,
                             run::Writer& writer) {
  SiteNamer sites(writer.paths());
  std::vector<run::OperatorKind> kinds;
  file.for_each_note([&](const chunk::Note& note, std::string_view text, std::string_view detail) {
    if (note.kind == chunk::NoteKind::kSiteFunction) sites.add_function(text, detail);
    if (note.kind == chunk::NoteKind::kSite) sites.add_site(note.a, note.b);
    if (note.kind == chunk::NoteKind::kOperatorKind)
      kinds.push_back({std::string(text), inputs_text(detail)});
  });
  run::OperatorWriter out(writer, pid);
  file.for_each_in_order<chunk::Operator>(
      chunk::Type::kOperators,
      [](const chunk::Operator& record) { return std::pair(record.start, ~record.end); },
      [&](const chunk::Operator& record) {
        const run::OperatorKind& kind = numbered(kinds, record.kind);
        out.add(run::OperatorRecord{kind.name, kind.inputs, record.tid, since(origin, record.start),
                                    since(origin, record.end), sites.path_of(record.site),
                                    record.link, record.is_backward != 0});
      });
  file.for_each_in_order<chunk::Tensor>(
      chunk::Type::kTensors, [](const chunk::Tensor& tensor) { return tensor.time; },
      [&](const chunk::Tensor& tensor) {
        out.add(run::TensorRecord{tensor.tid, since(origin, tensor.time),
                                  static_cast<std::uint32_t>(tensor.device), tensor.address,
                                  tensor.bytes, tensor.allocated_bytes, tensor.reserved_bytes,
                                  sites.path_of(tensor.site)});
      });
  for (const chunk::Sighting& seen : file.all<chunk::Sighting>(chunk::Type::kSightings))
    out.add_sighting(seen.tid, since(origin, seen.time), sites.path_of(seen.site));
}

}  // namespace assay::importer
