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

// The last step of the first case, in the outermost frame: the user's own line.
const binary::SourceFrame* culprit_of(const analysis::Finding& finding) {
  const binary::SourceFrame* frame = nullptr;
  for (const analysis::Evidence& evidence : finding.evidence) {
    if (!evidence.source.empty()) frame = &evidence.source.back();
    if (evidence.ends_first_case) break;
  }
  return frame;
}

Json sarif_result(const analysis::Finding& finding, const std::string& check_file,
                  std::string_view level, SourceText& sources) {
  const Json assertion = sarif_location(check_file, finding.line);
  Json result = {{"level", level},
                 {"message", {{"text", base::trim(finding_text(finding, {}, sources))}}},
                 {"locations", Json::array({assertion})},
                 {"properties", {{"status", name_of(finding.verdict)}}}};
  if (const binary::SourceFrame* frame = culprit_of(finding)) {
    result["locations"] = Json::array({sarif_location(frame->file, frame->line)});
    result["relatedLocations"] = Json::array({assertion});
  }
  return result;
}

std::string sarif_of(const analysis::CheckReport& report, std::string_view level) {
  SourceText sources;
  Json rules = Json::array();
  Json results = Json::array();
  std::map<std::string, std::size_t> rule_indices;
  for (const analysis::CheckResult& check : report.checks) {
    const auto [rule, is_new] = rule_indices.try_emplace(check.name, rules.size());
    if (is_new) rules.push_back({{"id", check.name}, {"shortDescription", {{"text", check.name}}}});
    for (const analysis::Finding& problem : check.problems) {
      Json result = {{"ruleId", check.name}, {"ruleIndex", rule->second}};
      result.update(sarif_result(problem, report.file, level, sources));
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

}  // namespace

std::string checks_sarif(const analysis::CheckReport& report) { return sarif_of(report, "error"); }

std::string lint_sarif(const analysis::LintReport& report, const std::string& binary) {
  analysis::CheckReport by_rule = {binary};
  for (const std::string_view rule : analysis::lint_rules()) {
    analysis::CheckResult& result = by_rule.checks.emplace_back();
    result.name = rule;
    result.assertions_passed = report.functions_searched;
    for (const analysis::LintFinding& found : report.findings) {
      if (found.rule == rule) result.problems.push_back(found.finding);
    }
  }
  return sarif_of(by_rule, "warning");
}

}  // namespace assay::report
