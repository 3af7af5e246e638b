#include <fmt/ranges.h>

#include <utility>

#include "binary/names.hpp"
#include "report/findings.hpp"
#include "report/json.hpp"

namespace assay::report {

using analysis::Verdict;

namespace {

// Relative where possible, so that code-scanning services can find the file in the repository.
std::string uri_of(const std::string& path) {
  const std::string shown = display_path(path);
  std::string uri = shown.starts_with('/') ? "file://" : "";
  for (const char c : shown) {
    const bool plain = base::is_word(c) || base::contains("/.-~", {&c, 1});
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

Json sarif_location(const std::string& file, std::int64_t line) {
  Json place = {{"artifactLocation", {{"uri", uri_of(file)}}}};
  if (line > 0) place["region"] = {{"startLine", line}};
  return {{"physicalLocation", place}};
}

// The last step of the first match or miss, in the outermost frame: the user's own line.
const binary::SourceFrame* culprit_of(const analysis::Finding& finding) {
  const binary::SourceFrame* frame = nullptr;
  for (const analysis::Evidence& evidence : finding.evidence) {
    if (evidence.label == "match 2") break;
    if (!evidence.source.empty()) frame = &evidence.source.back();
  }
  return frame;
}

Json sarif_result(const analysis::Finding& finding, const std::string& check_file,
                  SourceText& sources) {
  const Json assertion = sarif_location(check_file, finding.line);
  Json result = {{"level", "error"},
                 {"message", {{"text", base::trim(finding_text(finding, {}, sources))}}},
                 {"locations", Json::array({assertion})},
                 {"properties", {{"status", name_of(finding.verdict)}}}};
  if (const binary::SourceFrame* frame = culprit_of(finding)) {
    result["locations"] = Json::array({sarif_location(frame->file, frame->line)});
    result["relatedLocations"] = Json::array({assertion});
  }
  return result;
}

}  // namespace

std::string checks_json(const analysis::CheckReport& report) {
  Json checks = Json::array();
  for (const analysis::CheckResult& check : report.checks) {
    Json problems = Json::array();
    for (const analysis::Finding& problem : check.problems)
      problems.push_back(finding_json(problem));
    checks.push_back({{"name", check.name},
                      {"status", name_of(check.verdict())},
                      {"line", check.line == 0 ? Json() : Json(check.line)},
                      {"kernels", check.kernels},
                      {"problems", std::move(problems)}});
  }
  return dump({{"file", report.file},
               {"status", name_of(report.verdict())},
               {"passed", report.count(Verdict::kPassed)},
               {"failed", report.count(Verdict::kFailed)},
               {"cannot_tell", report.count(Verdict::kCannotTell)},
               {"checks", std::move(checks)}}) +
         "\n";
}

std::string checks_sarif(const analysis::CheckReport& report) {
  SourceText sources;
  Json rules = Json::array();
  Json results = Json::array();
  std::map<std::string, std::size_t> rule_indices;
  for (const analysis::CheckResult& check : report.checks) {
    const auto [rule, is_new] = rule_indices.try_emplace(check.name, rules.size());
    if (is_new) rules.push_back({{"id", check.name}, {"shortDescription", {{"text", check.name}}}});
    for (const analysis::Finding& problem : check.problems) {
      Json result = {{"ruleId", check.name}, {"ruleIndex", rule->second}};
      result.update(sarif_result(problem, report.file, sources));
      results.push_back(std::move(result));
    }
  }
  const Json invocation = {{"executionSuccessful", report.verdict() != Verdict::kCannotTell}};
  const Json run = {
      {"tool", {{"driver", {{"name", "Assay"}, {"version", ASSAY_VERSION}, {"rules", rules}}}}},
      {"invocations", Json::array({invocation})},
      {"results", results}};
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}}) +
         "\n";
}

// Matches run to millions, so their entries are formatted directly and written as they come.
void write_matches_json(const analysis::MatchReport& report,
                        const std::function<void(std::string_view)>& write) {
  std::string text =
      dump({{"count", report.count},
            {"truncated", report.listed < report.count},
            {"doubt", or_null(report.doubt)},
            {"nearest_miss", report.nearest_miss ? finding_json(*report.nearest_miss) : Json()}});
  text.back() = ',';
  text += R"("matches":[)";
  std::string_view separator;
  for (const analysis::FunctionMatches& found : report.functions) {
    const binary::Function& function = *found.function;
    std::string opening = dump({{"kernel", binary::name_of(function.mangled)},
                                {"mangled", function.mangled},
                                {"arch", function.arch.name()}});
    opening.back() = ',';
    for (const std::vector<std::uint32_t>& offsets : found.offsets) {
      text += std::exchange(separator, ",");
      text += opening;
      text += fmt::format(R"("offsets":[{}]}})", fmt::join(offsets, ","));
    }
    write(text);
    text.clear();
  }
  write(text + "]}\n");
}

}  // namespace assay::report
