#include "analysis/lint/lint.hpp"

#include <algorithm>
#include <atomic>

#include "analysis/kernel/code_ledger.hpp"
#include "analysis/lint/lint_rules.hpp"
#include "code/traffic.hpp"
#include "program/call_scope.hpp"

namespace assay::analysis {

using binary::Function;

namespace {

std::map<code::Index, int> depths_of(const Cost& cost, code::Flow& flow) {
  std::map<code::Index, int> depths;
  for (const code::Index index : cost.places) depths[index] = cost.loop_depth_at(flow, index);
  return depths;
}

// Returns a few places to show: the deepest in loops first, and one for each source line.
std::vector<Evidence> worst_places(const Function& function, code::Flow& flow,
                                   std::vector<code::Index> places,
                                   const std::map<code::Index, int>& depths,
                                   const binary::SourceMap& source) {
  constexpr std::size_t kShown = 3;
  const auto depth_of = [&](code::Index index) { return depths.at(index); };
  std::ranges::stable_sort(places, std::greater(), depth_of);
  std::vector<Evidence> shown;
  for (const code::Index index : places) {
    Evidence evidence =
        evidence_at(function, flow.code(), index, loop_depth_text(depth_of(index)), 0);
    evidence.ends_first_case = shown.empty();
    evidence.source = binary::location_at(source, evidence.offset);
    if (std::ranges::count(shown, evidence.source, &Evidence::source) == 0)
      shown.push_back(std::move(evidence));
    if (shown.size() == kShown) break;
  }
  return shown;
}

std::optional<LintFinding> apply(const LintRule& rule, const program::Program& program,
                                 const Function& function, code::Flow& flow) {
  const Cost cost = rule.find(function, flow);
  const auto& [places, one, many, advice, own_loops, advice_by_place, units] = cost;
  if (places.empty()) return std::nullopt;
  const std::map<code::Index, int> depths = depths_of(cost, flow);
  const auto in_loops = static_cast<std::size_t>(
      std::ranges::count_if(places, [&](code::Index index) { return depths.at(index) > 0; }));
  const std::string message =
      fmt::format("{}{}: {}", base::counted(places.size(), one, many),
                  in_loops == 0 ? "" : fmt::format(", {} in loops", in_loops), advice);
  return LintFinding{rule.name,
                     places.size(),
                     in_loops,
                     {Verdict::kFailed, message,
                      worst_places(function, flow, places, depths, program.source_map(function)),
                      program.file_of(function), function.mangled, function.arch},
                     units};
}

// Returns the names of the rules to apply.
std::set<std::string_view> rules_of(const RuleChoice& choice) {
  std::vector<std::string_view> names;
  std::set<std::string_view> rules;
  for (const LintRule& rule : all_lint_rules()) {
    names.push_back(rule.name);
    if (std::ranges::count(names, rule.id()) == 0) names.push_back(rule.id());
    const bool is_enabled = rule.is_among(choice.enabled);
    const bool is_disabled = rule.is_among(choice.disabled);
    if (is_enabled && is_disabled) base::fail("the rule '{}' is enabled and disabled", rule.name);
    if (is_enabled || (rule.is_on_by_default && !is_disabled)) rules.insert(rule.name);
  }
  for (const auto* list : {&choice.enabled, &choice.disabled}) {
    for (const std::string& name : *list) {
      if (std::ranges::none_of(names, [&](std::string_view id) { return is_same_id(id, name); }))
        base::fail("unknown rule '{}'{}", name, base::suggest(name, names));
    }
  }
  if (rules.empty()) base::fail("every rule is disabled");
  return rules;
}

}  // namespace

std::vector<std::vector<std::size_t>> groups_of(const LintReport& report) {
  std::vector<std::vector<std::size_t>> groups;
  std::map<std::string, std::size_t> by_subject;
  for (std::size_t index = 0; index < report.findings.size(); ++index) {
    const LintFinding& found = report.findings[index];
    std::string subject = fmt::format(
        "{} {}", found.rule, binary::without_templates(binary::name_of(found.finding.kernel)));
    for (const Evidence& evidence :
         std::span(found.finding.evidence).first(found.finding.evidence.empty() ? 0 : 1)) {
      for (const binary::SourceFrame& frame : evidence.source)
        subject += fmt::format("\n{}:{}", frame.file, frame.line);
    }
    const auto [group, is_new] = by_subject.try_emplace(subject, groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(index);
  }
  return groups;
}

program::FunctionList functions_to_lint(program::Program& program,
                                        const program::Selection& selection) {
  program::FunctionList functions =
      program::with_callees(program, program::select(program, selection));
  std::erase_if(functions, [&](const Function* one) { return selection.excludes(one->mangled); });
  return functions;
}

LintReport lint(program::Program& program, const program::Selection& selection,
                const RuleChoice& choice) {
  const std::set<std::string_view> chosen = rules_of(choice);
  CodeLedger ledger(program, selection, functions_to_lint(program, selection));
  const program::FunctionList& functions = ledger.functions();
  std::vector<std::vector<LintFinding>> by_function(functions.size());
  std::vector<std::string> unknown(functions.size());
  std::vector<std::string> missing(functions.size());
  const std::vector<std::string> names(chosen.begin(), chosen.end());
  const bool follows_addresses = std::ranges::any_of(chosen, [](std::string_view rule) {
    return base::has_item("uncoalesced narrow_access bank_conflicts constant_memory", rule);
  });
  std::atomic<std::size_t> assumed_shapes = 0;
  program::Disassembler disassembler;
  program.read_code(functions, disassembler, [&](std::size_t index, const code::Code& code) {
    const auto recorded = choice.recorded_blocks.find(functions[index]->mangled);
    const bool is_from_run = !choice.block && recorded != choice.recorded_blocks.end();
    code::Flow flow(code, is_from_run ? recorded->second : choice.block);
    if (const auto at = code.first_unknown()) unknown[index] = code.instructions[*at].text;
    for (const LintRule& rule : lint_rules_for(*code.set)) {
      if (!chosen.contains(rule.name)) continue;
      if (auto found = apply(rule, program, *functions[index], flow))
        by_function[index].push_back(std::move(*found));
    }
    missing[index] = doubt_about_missing_rules(*code.set, names);
    if (missing[index].empty() && code.may_lack_spills && chosen.contains("spill"))
      missing[index] =
          binary::shorten(binary::name_of(functions[index]->mangled)) +
          " may have more spills than ptxas can mark (8,191), so they cannot be counted";
    if (follows_addresses && code.set->follows_addresses() && flow.traffic().is_block_assumed)
      ++assumed_shapes;
  });
  LintReport report = {.functions_searched = functions.size(), .rules = chosen};
  for (const Function* function : functions) report.archs.insert(function->arch);
  for (auto& findings : by_function)
    std::ranges::move(findings, std::back_inserter(report.findings));
  ledger.examine(functions);
  report.account = ledger.close();
  ledger.doubt_lost_architectures(report.account);
  report.account.set_aside(assumed_shapes, "block shape",
                           "only assumed, and accesses may cost more in the real one; --block "
                           "X,Y,Z gives it",
                           Account::Interest::kNotable);
  for (const std::string& doubt : missing) {
    if (!doubt.empty()) report.account.add_doubt(fmt::format("{}: {}", program.name(), doubt));
  }
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (unknown[index].empty()) continue;
    report.account.add_doubt(
        fmt::format("{}: {} has an instruction that Assay does not know: '{}'", program.name(),
                    binary::shorten(binary::name_of(functions[index]->mangled)), unknown[index]));
    break;
  }
  std::ranges::stable_sort(report.findings, std::greater(),
                           [](const LintFinding& found) { return found.in_loops > 0; });
  return report;
}

}  // namespace assay::analysis
