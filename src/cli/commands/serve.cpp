// assay serve: serves the page of one run, whose timeline fetches more detail as it is zoomed.
#include "base/file.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/local_server.hpp"
#include "cli/run_input.hpp"
#include "page/page.hpp"
#include "page/served_timeline.hpp"
#include "report/format/json.hpp"

namespace assay::cli {
namespace {

struct ServeOptions {
  std::string file;
  int port = 0;
  report::PageRequest page;
};

run::Time time_parameter(const LocalServer::Parameters& parameters, const std::string& name) {
  const auto found = parameters.find(name);
  const auto time = found == parameters.end() ? std::nullopt : base::parse_integer(found->second);
  if (!time) base::fail("'{}' must be a whole number of nanoseconds", name);
  return *time;
}

LocalServer::Content page_of(const ServeOptions& options, report::ServedTimeline& timeline,
                             Console& console) {
  const base::TemporaryFolder folder;
  report::PageRequest request = options.page;
  request.files = {options.file};
  request.output = folder.path() / "page.html";
  request.served = &timeline;
  for (const std::string& doubt : write_page(request, console.progress()).doubts)
    console.tell("the page may be incomplete: " + doubt + "\n");
  return std::make_shared<const std::string>(base::read_file(request.output));
}

int run_serve(const ServeOptions& options, Console& console) {
  LocalServer server(options.port);
  report::ServedTimeline timeline;
  server.offer("/", "text/html; charset=utf-8",
               [page = page_of(options, timeline, console)](const auto&) { return page; });
  server.offer("/timeline", "application/json", [&](const LocalServer::Parameters& parameters) {
    return std::make_shared<const std::string>(
        timeline.rows_json({time_parameter(parameters, "from"), time_parameter(parameters, "to")}));
  });
  console.print(console.format().json ? report::json_line({{"url", server.url()},
                                                           {"port", server.port()},
                                                           {"token", server.token()}})
                                      : server.url() + "\n");
  std::fflush(stdout);
  console.tell(
      fmt::format("from another machine, first run: ssh -L {0}:127.0.0.1:{0} HOST\n"
                  "Ctrl-C stops the server\n",
                  server.port()));
  const base::Quiet quiet;
  server.serve();
  return 0;
}

}  // namespace

void define_serve(CommandLine& line) {
  auto [sub, options] = line.add("serve", "Serve the page of a large run, with full detail on zoom",
                                 "run.assay --port 8000", run_serve);
  report::PageRequest& page = options.page;
  sub.add_option("RUN", options.file, kRunHelp)->required();
  sub.add_option("--port", options.port, "The port on 127.0.0.1 (default: any free one)")
      ->check(CLI::Range(0, 65535));
  sub.add_flag("!--no-sources", page.has_sources, "Leave out the text of source files");
  auto* range = sub.add_option("--range", page.range, "Only this NVTX range");
  add_threads(sub, page.any_thread, page.own_thread)->needs(range);
  sub.add_option("--ranks", page.ranks, "The ranks on the timeline, such as 0,4-7");
  sub.add_flag("!--no-fold", page.folds, "Keep the frames of frameworks in the tree");
}

}  // namespace assay::cli
