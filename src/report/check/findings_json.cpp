#include "binary/names.hpp"
#include "report/check/findings.hpp"
#include "report/format/json_writer.hpp"

namespace assay::report {

using analysis::Verdict;

Json checks_json(const analysis::CheckReport& report) {
  Json checks = Json::array();
  for (const analysis::CheckResult& check : report.checks) {
    Json problems = Json::array();
    for (const analysis::Finding& problem : check.problems)
      problems.push_back(finding_json(problem));
    checks.push_back({{"name", check.name},
                      {"status", name_of(check.verdict())},
                      {"line", check.line == 0 ? Json() : Json(check.line)},
                      {"kernels", check.kernels},
                      {"instances", check.instances},
                      {"account", account_json(check.account)},
                      {"notes", check.notes},
                      {"problems", std::move(problems)}});
  }
  return {{"file", report.file},
          {"status", name_of(report.verdict())},
          {"passed", report.count(Verdict::kPassed)},
          {"failed", report.count(Verdict::kFailed)},
          {"cannot_tell", report.count(Verdict::kCannotTell)},
          {"checks", std::move(checks)}};
}

Json lint_json(const analysis::LintReport& report) {
  Json findings = Json::array();
  for (const analysis::LintFinding& found : report.findings) {
    Json json = {{"rule", found.rule}, {"count", found.count}, {"in_loops", found.in_loops}};
    json.update(finding_json(found.finding));
    json.erase("status");
    json.erase("line");
    findings.push_back(std::move(json));
  }
  const auto groups = analysis::groups_of(report);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::size_t index : groups[group]) findings[index]["group"] = group;
  }
  return {{"functions_searched", report.functions_searched},
          {"account", account_json(report.account)},
          {"findings", std::move(findings)}};
}

std::string updates_json(const std::vector<analysis::BaselineUpdate>& updates) {
  Json list = Json::array();
  for (const auto& [file, kernels, added, changed, removed, unread] : updates) {
    list.push_back({{"file", file},
                    {"kernels", kernels},
                    {"added", added},
                    {"changed", changed},
                    {"removed", removed},
                    {"unread", unread}});
  }
  return dump({{"baselines", list}}) + "\n";
}

// Matches run to millions, so their entries are formatted directly and written as they come.
void write_matches_json(const analysis::MatchReport& report, const Sink& write) {
  JsonWriter writer(write);
  writer.open_object(
      {{"count", report.count},
       {"truncated", report.listed < report.count},
       {"doubt", or_null(report.doubt.empty() ? report.stand_in : report.doubt)},
       {"account", account_json(report.account)},
       {"nearest_miss", report.nearest_miss ? finding_json(*report.nearest_miss) : Json()}});
  writer.open_list("matches");
  for (const analysis::FunctionMatches& found : report.functions) {
    const binary::Function& function = *found.function;
    const std::string identity =
        JsonWriter::printed_members({{"kernel", binary::name_of(function.mangled)},
                                     {"mangled", function.mangled},
                                     {"arch", function.arch.name()}});
    for (const analysis::ListedMatch& match : found.listed) {
      writer.open_object();
      writer.add_printed(identity);
      if (!match.registers.empty()) writer.add_members({{"registers", match.registers}});
      writer.open_list("offsets");
      for (const std::uint32_t offset : match.offsets)
        writer.add_printed(fmt::format_int(offset).c_str());
      writer.close();
      writer.close();
    }
  }
  writer.finish();
}

}  // namespace assay::report
