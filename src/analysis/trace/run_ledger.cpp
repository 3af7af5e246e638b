#include "analysis/trace/run_ledger.hpp"

#include "analysis/trace/repeats.hpp"
#include "base/text.hpp"
#include "run/counter_samples.hpp"
#include "run/parallel/runtimes.hpp"
#include "run/paths.hpp"
#include "run/profile.hpp"
#include "run/writer.hpp"

namespace assay::analysis {
namespace {

Gap gap_of_silent_call(std::string_view name) {
  if (name.ends_with("GraphLaunch")) return Gap::kSilentGraph;
  if (base::contains(name, "Memcpy"))
    return name.ends_with("Async") ? Gap::kSilentAsyncCopy : Gap::kSilentCopy;
  return base::contains(name, "Memset") ? Gap::kSilentMemset : Gap::kOtherSilentCall;
}

class RunLedger {
 public:
  RunLedger(const TraceSubject& subject, const HarmlessGaps& harmless)
      : subject_(subject), scope_(subject.scope()), run_(subject.run()), harmless_(harmless) {}

  Account close() && {
    enter_ending();
    enter_losses();
    enter_silent_calls();
    enter_whole_graphs();
    enter_examined();
    return std::move(account_);
  }

 private:
  void doubt(std::string_view why) { account_.add_doubt(fmt::format("{}: {}", run_.name(), why)); }

  template <class Why>
  void enter(Gap gap, const std::string& noun, const Why& why) {
    if (harmless_.has(gap)) {
      account_.set_aside(1, noun, "the question does not depend on what is missing there");
    } else if (doubted_.insert(gap).second) {
      doubt(why());
    }
  }

  void enter_ending() {
    if (const auto why = exit_doubt(run_, subject_.premises().exit_status)) doubt(*why);
    if (const auto why = scope_.capture_doubt()) doubt(*why);
  }

  void enter_losses() {
    const bool is_of_host = !run_.is_merged() && (run_.fact(run::kMpiKey) == run::kRecorded ||
                                                  run_.fact(run::kOpenMpKey) == run::kRecorded);
    const bool needs_cuda = !harmless_.has(Gap::kNoCudaRecords) &&
                            !(is_of_host && harmless_.has(Gap::kOnlyHostRuntimes));
    for (const std::string& why : needs_cuda ? scope_.doubts() : scope_.loss_doubts()) doubt(why);
    for (const run::Loss& loss : run_.path_losses()) {
      if (loss.name == run::kCutStacks) {
        account_.set_aside(loss.count, "cut stack", "a claim on the tree allows for any place");
      } else if (loss.name == run::kMissingCounterSamples) {
        account_.set_aside(loss.count, "counter loss", "no claim reads counters over time");
      } else {
        enter(Gap::kLostPathsOrSamples, "path or sample loss", [&] { return describe(loss); });
      }
    }
  }

  void enter_silent_calls() {
    scope_.together().for_each_row(
        "r.call_id, (SELECT name FROM call_names WHERE id = c.name_id)", "silent_call_rows",
        [&](std::size_t, const run::SqlStatement& row) {
          // A call whose name is lost may have been a graph's launch, which can do anything.
          const Gap gap = row.is_null(1) ? Gap::kSilentGraph : gap_of_silent_call(row.text(1));
          enter(gap, "silent call", [&] { return subject_.describe_silent_call(row.integer(0)); });
        });
  }

  void enter_whole_graphs() {
    scope_.for_each_work(run::WorkKind::kGraph, [&](std::size_t instance, const run::Work&) {
      enter(Gap::kWholeGraph, "whole graph", [&] {
        return fmt::format(
            "{} runs a graph that was traced whole; give nsys --cuda-graph-trace=node",
            scope_.describe(instance));
      });
    });
  }

  void enter_examined() {
    if (const auto window = run_.fact(run::kWindowKey)) {
      account_.set_aside(1, "launch window",
                         fmt::format("the launches that {} left out were not profiled", *window),
                         Account::Interest::kNotable);
    }
    if (const std::int64_t repeats = repeats_left_out(subject_); repeats > 0) {
      account_.set_aside(repeats, "repeat",
                         "--distinct profiled one launch of the same kernel and shape",
                         Account::Interest::kNotable);
    }
    if (run_.fact("tool") == "nsys" && !harmless_.has(Gap::kSilentGraph)) {
      account_.set_aside(1, "nsys report",
                         "it does not show the work that kernels launch themselves",
                         Account::Interest::kNotable);
    }
    if (const auto tool = run_.fact("tool"); tool == "kineto" || tool == "proton") {
      account_.set_aside(1, tool == "kineto" ? "PyTorch trace" : "Proton profile",
                         "it shows only what the profiler recorded while it was active",
                         Account::Interest::kNotable);
    }
    if (run_.is_profile()) {
      std::size_t launches = 0;
      subject_.with(scope_.together())
          .for_each_work(run::WorkKind::kLaunch,
                         [&](std::size_t, const run::Work&) { ++launches; });
      account_.add_examined(launches, "profiled launch");
    }
    if (!scope_.is_whole()) {
      account_.add_examined(scope_.members().size(), "instance");
      return;
    }
    run::SqlStatement row =
        run_.database().query(run_.is_merged() ? "SELECT count(*) FROM ranks"
                                               : "SELECT count(DISTINCT pid) FROM processes");
    if (row.next()) account_.add_examined(row.integer(0), run_.is_merged() ? "rank" : "process");
  }

  const TraceSubject& subject_;
  const run::Scope& scope_;
  const run::Run& run_;
  const HarmlessGaps& harmless_;
  std::set<Gap> doubted_;
  Account account_;
};

}  // namespace

HarmlessGaps HarmlessGaps::for_kernels() {
  return HarmlessGaps().with({Gap::kLostPathsOrSamples, Gap::kSilentAsyncCopy, Gap::kSilentCopy,
                              Gap::kSilentMemset, Gap::kOtherSilentCall});
}

HarmlessGaps HarmlessGaps::for_calls() {
  return for_kernels().with({Gap::kWholeGraph, Gap::kSilentGraph});
}

HarmlessGaps HarmlessGaps::with(std::initializer_list<Gap> gaps) const {
  HarmlessGaps more = *this;
  more.gaps_.insert(gaps);
  return more;
}

HarmlessGaps HarmlessGaps::without(std::initializer_list<Gap> gaps) const {
  HarmlessGaps fewer = *this;
  for (const Gap gap : gaps) fewer.gaps_.erase(gap);
  return fewer;
}

Account account_of(const TraceSubject& subject, const HarmlessGaps& harmless) {
  return RunLedger(subject, harmless).close();
}

void require_account(const TraceSubject& subject, const HarmlessGaps& harmless) {
  account_of(subject, harmless).require_no_doubt();
}

}  // namespace assay::analysis
