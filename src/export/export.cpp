#include "export/export.hpp"

#include <utility>
#include "analysis/trace/helper_threads.hpp"

#include "base/file.hpp"
#include "base/stop.hpp"
#include "import/open.hpp"
#include "report/format/csv.hpp"
#include "report/format/json.hpp"
#include "report/tree/tree_request.hpp"

namespace assay::report {
namespace {

using analysis::NodeId;
using analysis::Timeline;

std::string format_of(const ExportRequest& request) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kExtensions = {
      {{"perfetto", ".pftrace .perfetto-trace"},
       {"chrome", ".json"},
       {"folded", ".folded"},
       {"csv", ".csv"}}};
  const std::string extension = base::to_lower(request.output.extension().string());
  for (const auto& [format, extensions] : kExtensions) {
    if (request.format.empty() ? base::has_item(extensions, extension) : request.format == format)
      return std::string(format);
  }
  base::fail(
      "{}: name the format as perfetto, chrome, folded or csv, or end the file's name in .pftrace, "
      ".json, .folded or .csv",
      request.output.string());
}

// Returns a node's functions, ranges and calls joined by semicolons, as flame graphs take them.
std::string stack_of(const structure::Contexts& contexts, NodeId node) {
  std::string stack;
  for (const NodeId step : contexts.path_to(node)) {
    if (contexts.frame(step).is_detail()) continue;
    std::string name = printable(contexts.frame(step).name);
    std::ranges::replace(name, ';', ':');
    stack += (stack.empty() ? "" : ";") + name;
  }
  return stack.empty() ? "(all)" : stack;
}

std::size_t write_folded(const Timeline& timeline, const std::string& metric, const Sink& write) {
  const analysis::Column values =
      timeline.values_of(metric.empty() ? default_metric(timeline.tree()) : metric);
  std::map<std::string, std::int64_t> stacks;
  for (NodeId node = 0; node < values.size(); ++node) {
    if (values[node] != 0) stacks[stack_of(timeline.tree().contexts, node)] += values[node];
  }
  for (const auto& [stack, value] : stacks) write(fmt::format("{} {}\n", stack, value));
  return stacks.size();
}

std::size_t write_events_csv(const Timeline& timeline, const Sink& write) {
  write("rank,event,kind,pid,lane,start_ns,end_ns,caused_by,name,stack\n");
  std::unordered_map<NodeId, std::string> texts;
  std::size_t count = 0;
  const auto add = [&](const Timeline::Part& part, run::SpanNumber number) {
    const run::Span& span = part.spans[number];
    const auto [text, is_new] = texts.try_emplace(span.node);
    if (is_new)
      text->second = csv_text(timeline.name_of(span)) + "," +
                     csv_text(stack_of(timeline.tree().contexts, span.node));
    write(fmt::format("{},{},{},{},{},{},{},{},{}\n", part.rank ? std::to_string(*part.rank) : "",
                      number, name_of(span.kind), span.pid, span.lane, span.start, span.end,
                      span.cause == run::kNoSpan ? "" : std::to_string(span.cause), text->second));
    ++count;
  };
  for (const Timeline::Rank rank : timeline.ranks()) {
    timeline.with_part(rank, [&](const Timeline::Part& part) {
      for (const analysis::Lane& lane : part.lanes) {
        for (const analysis::Lane::Member& member : lane.members) add(part, member.span);
      }
    });
  }
  return count;
}

std::size_t write_counters_csv(const run::Scope& scope, const Sink& write) {
  write("launch,kernel,range,metric,value,unit\n");
  const run::Run& run = scope.run();
  std::size_t count = 0;
  scope.together().for_each_work(run::WorkKind::kLaunch, [&](std::size_t, const run::Work& work) {
    const std::string launch = fmt::format("{},{},{}", work.id, csv_text(run.name_of(work)),
                                           csv_text(run.ranges().path_of(work.range)));
    run::SqlStatement row =
        run.database().query("SELECT name, value, unit FROM metrics WHERE launch_id = ?", work.id);
    for (; row.next(); ++count)
      write(fmt::format("{},{},{},{}\n", launch, csv_text(row.text(0)), csv_cell(row.value(1)),
                        csv_text(row.text(2))));
  });
  return count;
}

std::size_t write_as(const std::string& format, const Timeline& timeline,
                     const ExportRequest& request, const Sink& write) {
  const run::Run& run = timeline.scope().run();
  if (format != "folded" && !request.metric.empty()) base::fail("only folded stacks take a metric");
  if (run.is_profile() &&
      (!timeline.selection().has_all_time() || format == "perfetto" || format == "chrome"))
    base::fail("{}: is a profile, which does not say when its launches ran; record a trace",
               run.name());
  if (!run.has_timeline() && (format != "folded" || !timeline.selection().has_all_time()))
    base::fail(
        "{}: does not say when its launches ran, so only whole folded stacks can be exported",
        run.name());
  if (format == "perfetto") return write_perfetto(timeline, write);
  if (format == "chrome") return write_chrome_trace(timeline, write);
  if (format == "folded") return write_folded(timeline, request.metric, write);
  return run.is_profile() ? write_counters_csv(timeline.scope(), write)
                          : write_events_csv(timeline, write);
}

}  // namespace

Exported export_run(const run::Scope& scope, const ExportRequest& request) {
  constexpr std::size_t kBufferBytes = 1 << 20;
  Exported result = {format_of(request)};
  if (importer::looks_like_run(request.output))
    base::fail("{}: is a run, so it is not overwritten", request.output.string());
  base::Draft draft(request.output);
  const Timeline timeline(
      scope, analysis::TimelineSelection::parse(request.from, request.to, request.ranks));
  std::string buffer;
  result.events = write_as(result.format, timeline, request, [&](std::string_view piece) {
    buffer += piece;
    if (buffer.size() < kBufferBytes) return;
    base::stop_if_asked();
    draft.write(std::exchange(buffer, {}));
  });
  if (result.events == 0)
    base::fail("{}: holds nothing to export in this selection", scope.run().name());
  draft.write(buffer);
  draft.commit();
  result.doubts = timeline.doubts();
  analysis::warn_of_helper_threads(scope, result.doubts);
  return result;
}

std::string render_exported(const Exported& result, const std::filesystem::path& path,
                            const Format& format) {
  if (format.json)
    return dump({{"file", path.string()},
                 {"format", result.format},
                 {"events", result.events},
                 {"doubts", result.doubts}}) +
           "\n";
  std::string text =
      fmt::format("wrote {}: {}\n", path.string(),
                  base::counted(result.events, result.format == "folded" ? "stack" : "event"));
  for (const std::string& doubt : result.doubts) text += doubt + "\n";
  return text;
}

}  // namespace assay::report
