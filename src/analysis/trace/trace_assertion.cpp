#include "analysis/trace/trace_assertion.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/api.hpp"
#include "run/frameworks/omissions.hpp"

namespace assay::analysis {
namespace {

using run::Work;
using run::WorkKind;

// Counts passes and failures. `explain` gets the first failing instance alone, and its number.
template <class Explain>
Judgement conclude(const TraceSubject& subject, const std::vector<bool>& holds,
                   const Explain& explain) {
  const auto passed = static_cast<std::size_t>(std::ranges::count(holds, true));
  Judgement judgement = {passed, holds.size() - passed};
  if (judgement.failed == 0) return judgement;
  const auto first = static_cast<std::size_t>(std::ranges::find(holds, false) - holds.begin());
  judgement.explanation = fmt::format("in {}: {}", subject.scope().describe(first),
                                      explain(subject.instance(first), first));
  if (judgement.failed > 1)
    judgement.explanation +=
        "\nit fails in " + base::counted(judgement.failed - 1, "more instance");
  return judgement;
}

std::string examples_of(const Measure& measure, const TraceSubject& one) {
  constexpr std::size_t kShown = 8;
  std::string text;
  std::size_t seen = 0;
  measure.count(one, [&](std::size_t, std::int64_t, const std::function<std::string()>& describe) {
    if (describe && ++seen <= kShown) text += "\n  " + describe();
  });
  return seen > kShown ? fmt::format("{}\n  and {} more", text, seen - kShown) : text;
}

// A count that may be short decides a bound only if no higher one would change the answer. One
// instance that is certain to fail is enough, and the doubtful ones then count as holding.
std::vector<bool> holds_despite(const std::string& shortfall,
                                const std::vector<std::int64_t>& counts, const Bound& bound) {
  std::vector<bool> holds;
  for (const std::int64_t count : counts)
    holds.push_back(static_cast<double>(count) <= bound.high());
  const bool is_certain = std::ranges::count(holds, false) > 0 ||
                          (bound.high() == Bound::kNoLimit &&
                           bound.holds(static_cast<double>(std::ranges::min(counts))));
  if (!is_certain) throw CannotTell(shortfall);
  return holds;
}

// Compares an expected list with the items of each instance. An item is an index into `names`.
struct Sequence {
  using Visitor = std::function<void(std::size_t instance, std::size_t item)>;

  std::string_view noun;
  std::vector<std::string> expected;
  std::vector<std::vector<bool>> fits;  // by place in `expected`, then by item
  std::vector<std::string> names;       // by item
  std::function<void(const TraceSubject&, const Visitor&)> for_each;

  [[nodiscard]] bool has(std::size_t place, std::size_t item) const {
    return place < fits.size() && fits[place][item];
  }

  [[nodiscard]] std::string explain(const TraceSubject& one) const {
    constexpr std::size_t kAround = 6;
    std::vector<std::size_t> items;
    for_each(one, [&](std::size_t, std::size_t item) { items.push_back(item); });
    std::size_t at = 0;
    while (at < items.size() && has(at, items[at])) ++at;
    std::string text = fmt::format("{} {} is {}, but {} was expected; {} in all:", noun, at + 1,
                                   at < items.size() ? names[items[at]] : "missing",
                                   at < expected.size() ? expected[at] : "nothing", items.size());
    for (std::size_t near = at - std::min(at, kAround);
         near < std::min(items.size(), at + kAround + 1); ++near)
      text += fmt::format("\n{} {:>3} {}", near == at ? '>' : ' ', near + 1, names[items[near]]);
    return text;
  }

  [[nodiscard]] Judgement judge(const TraceSubject& subject) const {
    std::vector<std::size_t> places(subject.scope().size());
    std::vector<bool> holds(places.size(), true);
    for_each(subject, [&](std::size_t instance, std::size_t item) {
      if (!has(places[instance]++, item)) holds[instance] = false;
    });
    for (std::size_t instance = 0; instance < places.size(); ++instance)
      holds[instance] = holds[instance] && places[instance] == expected.size();
    return conclude(subject, holds,
                    [&](const TraceSubject& one, std::size_t) { return explain(one); });
  }
};

}  // namespace

Judgement TraceAssertion::operator()(const TraceSubject& subject) const {
  const Account account = account_of(subject, harmless_);
  account.require_no_doubt();
  Judgement judgement = judge_(subject);
  if (subject.premises().leaves_threads_open) require_same_with_helpers(subject, judgement);
  judgement.account.overlay(account);
  return judgement;
}

// A range holds only its own thread's calls, but the author of a check may not know of the others.
void TraceAssertion::require_same_with_helpers(const TraceSubject& subject,
                                               const Judgement& alone) const {
  constexpr run::Threads kWider = run::Threads::kOwnAndHelpers;
  const run::Scope& scope = subject.scope();
  const bool reads_samples = !harmless_.has(Gap::kLostPathsOrSamples) && subject.run().has_paths();
  if (scope.is_whole() || (!reads_samples && subject.work_added_by(kWider) == 0)) return;
  const std::string opening =
      fmt::format(R"(other threads work during '{}', so say whether they count, )"
                  R"(with threads = "helpers", "any" or "own". )"
                  "It {} without them{}\nWith them",
                  scope.path(), alone.failed == 0 ? "holds" : "fails",
                  alone.failed == 0 ? "." : ", " + alone.explanation);
  base::about(opening, [&] {
    const TraceSubject wider = subject.with(scope.with_threads(kWider));
    require_account(wider, harmless_);
    const Judgement helped = judge_(wider);
    if ((helped.failed == 0) != (alone.failed == 0))
      throw Error(helped.failed == 0 ? "it holds" : helped.explanation);
  });
}

TraceAssertion assert_total(std::string label, const Measure& measure, Bound bound) {
  auto judge = [label = std::move(label), measure,
                bound = std::move(bound)](const TraceSubject& subject) {
    const std::vector<std::int64_t> totals = counts_of(measure, subject);
    std::vector<bool> holds;
    for (const std::int64_t total : totals)
      holds.push_back(bound.holds(static_cast<double>(total)));
    if (const auto why = measure.shortfall ? measure.shortfall(subject) : std::nullopt)
      holds = holds_despite(*why, totals, bound);
    Judgement judgement = conclude(subject, holds, [&](const TraceSubject& one, std::size_t index) {
      return fmt::format("{} is {}, not {}{}", label, totals[index], bound.text(),
                         examples_of(measure, one));
    });
    if (measure.set_aside) measure.set_aside(subject, judgement.account);
    return judgement;
  };
  return {measure.harmless, std::move(judge)};
}

TraceAssertion assert_quantity(const std::string& name, const Bound& bound) {
  return assert_total(name, trace_quantity(name), bound);
}

TraceAssertion assert_call_count(const std::string& glob, const Bound& bound) {
  return assert_total("the count of " + glob, call_count(glob), bound);
}

TraceAssertion assert_instances(const Bound& bound) {
  auto judge = [bound](const TraceSubject& subject) -> Judgement {
    const run::Scope& scope = subject.scope();
    if (scope.is_whole()) base::fail("'instances' needs a range");
    subject.require_trace();
    const std::size_t count = scope.members().size();
    if (bound.holds(static_cast<double>(count))) return {1, 0};
    return {0, 1,
            fmt::format("'{}' has {}, not {}", scope.path(), base::counted(count, "instance"),
                        bound.text())};
  };
  return {HarmlessGaps::for_calls().with({Gap::kOnlyHostRuntimes}), std::move(judge)};
}

TraceAssertion assert_calls(const std::vector<std::string>& names) {
  auto judge = [names](const TraceSubject& subject) {
    subject.require_trace();
    subject.require_no_kernel_filter("calls");
    if (const auto omission = run::first_omission(
            subject.run(),
            {run::Omission::kCalls, run::Omission::kDriverCalls, run::Omission::kEventCalls})) {
      base::fail<CannotTell>("{}: {}, so the sequence of calls is not known", subject.run().name(),
                             *omission);
    }
    Sequence sequence = {"call", names, {}, subject.run().call_names()};
    std::vector<bool> counts;
    for (const std::string& name : sequence.names)
      counts.push_back(!subject.run().has_role(counts.size(), run::Role::kIncidental) ||
                       std::ranges::count(names, name, run::plain_call_name) > 0);
    for (const std::string& name : names)
      sequence.fits.push_back(calls_fitting(subject.run(), name, Chatter::kOnlyByName));
    sequence.for_each = [&](const TraceSubject& some, const Sequence::Visitor& visit) {
      some.scope().for_each_call([&](std::size_t instance, const run::Call& call) {
        if (counts[call.name]) visit(instance, call.name);
      });
    };
    return sequence.judge(subject);
  };
  return {HarmlessGaps::for_calls(), std::move(judge)};
}

TraceAssertion assert_kernels(const std::vector<std::string>& names) {
  const std::vector<binary::NameFilter> filters(names.begin(), names.end());
  auto judge = [names, filters](const TraceSubject& subject) {
    subject.require_trace();
    Sequence sequence = {"launch", names};
    for (const run::KernelName& kernel : subject.run().kernels())
      sequence.names.push_back(binary::shorten(kernel.name));
    for (const binary::NameFilter& filter : filters)
      sequence.fits.push_back(kernels_fitting(subject.run(), filter));
    sequence.for_each = [](const TraceSubject& some, const Sequence::Visitor& visit) {
      some.for_each_work(WorkKind::kLaunch, [&](std::size_t instance, const Work& work) {
        visit(instance, work.kernel);
      });
    };
    return sequence.judge(subject);
  };
  return {HarmlessGaps::for_kernels(), std::move(judge)};
}

TraceAssertion assert_dimensions(const std::string& what, const run::Dimensions& expected) {
  const auto member = what == "grid" ? &run::Shape::grid : &run::Shape::block;
  auto judge = [=](const TraceSubject& subject) {
    std::map<std::int64_t, run::Dimensions> known;
    std::map<std::size_t, Work> misfits;
    std::vector<bool> has_launch(subject.scope().size());
    subject.for_each_work(WorkKind::kLaunch, [&](std::size_t instance, const Work& work) {
      const auto [entry, is_new] = known.try_emplace(work.shape_id);
      if (is_new) entry->second = subject.run().shape(work.shape_id).*member;
      if (entry->second[0] == 0)
        base::fail("the {} of {} was not recorded", what, subject.describe(work));
      has_launch[instance] = true;
      if (entry->second != expected) misfits.emplace(instance, work);
    });
    if (const auto none = std::ranges::find(has_launch, false); none != has_launch.end()) {
      base::fail("{} has no launch to have a {}",
                 subject.scope().describe(none - has_launch.begin()), what);
    }
    std::vector<bool> holds(has_launch.size(), true);
    for (const auto& [instance, work] : misfits) holds[instance] = false;
    return conclude(subject, holds, [&](const TraceSubject&, std::size_t index) {
      const Work& work = misfits.at(index);
      return fmt::format("{} is {}, not {}\n  {}", what, fmt::join(known.at(work.shape_id), "x"),
                         fmt::join(expected, "x"), subject.describe(work));
    });
  };
  return {HarmlessGaps::for_kernels(), std::move(judge)};
}

}  // namespace assay::analysis
