#include "cli/recording.hpp"

#include "analysis/summaries/summarise.hpp"
#include "import/chunks/chunk_folder.hpp"
#include "report/run/trace.hpp"

namespace assay::cli {
namespace {

template <class Value>
CLI::Option* add_field(CLI::App& sub, const std::string& flag, Value& value,
                       const std::string& help) {
  if constexpr (std::is_same_v<Value, bool>) {
    return sub.add_flag(flag, value, help);
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    return add_repeated(sub, flag, value, help);
  } else {
    return sub.add_option(flag, value, help);
  }
}

}  // namespace

void add_recording(CommandLine& line, CLI::App& sub, RecordingOptions& options,
                   std::string_view record::RecordingOption::* help) {
  record::TraceRequest& request = options.request;
  sub.add_option("PROGRAM", request.launch.command, "The program and its arguments, after --");
  line.keep_words_after_dashes(sub, request.launch.command);
  sub.add_option("-o,--output", options.output,
                 "The run file to write (default: run.assay); under MPI, a folder");
  for (const record::RecordingOption& option : record::recording_options()) {
    if ((option.*help).empty()) continue;
    CLI::Option* added = std::visit(
        [&](auto* field) {
          return add_field(sub, std::string(option.flag), *field, std::string(option.*help));
        },
        option.field(request));
    if (!option.needs.empty())
      added->needs(sub.get_option(std::string(record::recording_option(option.needs).flag)));
  }
  sub.add_option_function<std::string>(
      "--keep-chunks", [&request](const std::string& path) { request.kept_chunks = path; },
      "Keep the collector's raw records in this new folder");
}

int record_program(RecordingOptions options, Console& console) {
  record::TraceRequest& request = options.request;
  if (request.launch.command.empty())
    base::fail("name the program after --, as in: assay trace -o run.assay -- ./app");
  request.launch.prints_to_stderr = console.format().json;
  request.rank = record::rank_for(options.output);
  if (request.rank) options.output = record::make_rank_path(options.output, *request.rank);
  if (request.rank && !request.kept_chunks.empty()) {
    request.kept_chunks =
        importer::chunk_folder_of(record::make_rank_path(request.kept_chunks, *request.rank));
  }
  request.finisher = analysis::summariser();
  const record::SignalRelay relay;
  const record::TraceResult result = record::trace(request, options.output);
  report_recording(result, request.uses_cache, console);
  if (result.exit.signal != 0) {
    console.finish();
    record::SignalRelay::die_of(result.exit.signal);
  }
  const bool is_empty_profile = request.profile && !result.run->used_cuda();
  return result.exit.status == 0 && is_empty_profile ? 2 : result.exit.status;
}

void report_recording(const record::TraceResult& result, bool asked_cache, Console& console) {
  console.tell(report::recording_text(result, asked_cache));
  if (console.format().json) console.print(report::recording_json(result, asked_cache));
}

}  // namespace assay::cli
