#include "analysis/lint/acceptance.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/lint/accepted_file.hpp"

namespace assay::analysis {
namespace {

using AcceptedKey = std::tuple<std::string, std::string, binary::Architecture>;

AcceptedKey accepted_key(const AcceptedFinding& entry) {
  return {entry.rule, entry.name, entry.arch};
}

AcceptedFinding as_accepted(const LintFinding& found) {
  return {std::string(found.rule),
          binary::stable_name(found.finding.kernel),
          found.finding.arch,
          found.in_loops,
          found.count,
          found.cost};
}

bool was_looked_for(const AcceptedFinding& entry, const LintReport& report,
                    const program::Selection& selection) {
  return report.rules.contains(entry.rule) && report.archs.contains(entry.arch) &&
         selection.has_name(entry.name);
}

// Returns today's findings, and the entries about what this run of lint did not look at.
std::vector<AcceptedFinding> updated(const std::vector<AcceptedFinding>& earlier,
                                     const LintReport& report,
                                     const program::Selection& selection) {
  std::vector<AcceptedFinding> entries;
  std::set<AcceptedKey> found_now;
  for (const LintFinding& found : report.findings)
    found_now.insert(accepted_key(entries.emplace_back(as_accepted(found))));
  std::ranges::copy_if(earlier, std::back_inserter(entries), [&](const AcceptedFinding& entry) {
    return !found_now.contains(accepted_key(entry)) && !was_looked_for(entry, report, selection);
  });
  return entries;
}

// An entry accepts one finding, so a second kernel of the same name needs an entry of its own.
void remove_accepted(std::vector<AcceptedFinding> entries, const std::string& file,
                     const program::Selection& selection, LintReport& report) {
  std::ranges::sort(entries, {}, [](const auto& entry) {
    return std::tuple(entry.count, entry.in_loops, entry.cost);
  });
  std::map<AcceptedKey, std::vector<AcceptedFinding>> unused;
  for (const AcceptedFinding& entry : entries) unused[accepted_key(entry)].push_back(entry);
  // The findings with most in loops choose first, and each takes the smallest entry that covers it.
  std::vector<std::size_t> order(report.findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) {
    return std::pair(report.findings[at].in_loops, report.findings[at].cost);
  });
  std::vector<bool> is_accepted(order.size());
  std::size_t shrunk = 0;
  for (const std::size_t at : order) {
    const LintFinding& found = report.findings[at];
    std::vector<AcceptedFinding>& own = unused[accepted_key(as_accepted(found))];
    const auto cover = std::ranges::find_if(own, [&](const AcceptedFinding& entry) {
      return entry.count >= found.count && entry.in_loops >= found.in_loops &&
             entry.cost >= found.cost;
    });
    if (cover == own.end()) continue;
    is_accepted[at] = true;
    shrunk +=
        cover->count > found.count || cover->in_loops > found.in_loops || cover->cost > found.cost
            ? 1
            : 0;
    own.erase(cover);
  }
  std::vector<LintFinding> left;
  for (std::size_t at = 0; at < order.size(); ++at) {
    if (is_accepted[at]) continue;
    LintFinding& found = left.emplace_back(std::move(report.findings[at]));
    if (std::vector<AcceptedFinding>& own = unused[accepted_key(as_accepted(found))];
        !own.empty()) {
      const std::string cost =
          found.cost > own.back().cost
              ? fmt::format(", at a cost of {}, which is now {}", own.back().cost, found.cost)
              : "";
      found.finding.message += fmt::format(" ({} accepts {}, with {} in loops{})", file,
                                           own.back().count, own.back().in_loops, cost);
      own.pop_back();
    }
  }
  for (const auto& [key, own] : unused)
    shrunk += !own.empty() && was_looked_for(own.front(), report, selection) ? own.size() : 0;
  report.account.set_aside(order.size() - left.size(), "finding", "accepted in " + file,
                           Account::Interest::kNotable);
  report.account.set_aside(shrunk, "accepted finding",
                           "smaller now, or gone; --accept records that",
                           Account::Interest::kNotable);
  report.findings = std::move(left);
}

}  // namespace

LintReport lint_beyond_accepted(program::Program& program, const program::Selection& selection,
                                const RuleChoice& choice, const Acceptance& acceptance) {
  const auto& [file, accepts_all] = acceptance;
  if (file.empty() && accepts_all) base::fail("name the file of accepted findings to write");
  if (file.empty()) return lint(program, selection, choice);
  // The file is read first, so that one of another kind is never overwritten.
  std::error_code ignored;
  const bool is_new = accepts_all && (!std::filesystem::exists(file, ignored) ||
                                      std::filesystem::is_empty(file, ignored));
  std::vector<AcceptedFinding> entries =
      is_new ? std::vector<AcceptedFinding>() : read_accepted(file);
  LintReport report = lint(program, selection, choice);
  if (accepts_all) {
    entries = updated(entries, report, selection);
    write_accepted(file, entries);
  }
  remove_accepted(std::move(entries), file.string(), selection, report);
  return report;
}

}  // namespace assay::analysis
