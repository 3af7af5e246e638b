// Defines the private state behind the public Run and Scope handles.
#pragma once

#include <mutex>

#include "analysis/trace/trace_assertion.hpp"
#include "analysis/tree/tree_view.hpp"
#include "assay/run.hpp"
#include "record/request.hpp"

namespace assay {

struct Run::Source {
  std::shared_ptr<const run::Run> run;
  int exit_status = 0;
  std::vector<std::string> notes;
  bool is_cached = false;
};

// What a question needs of a run, in rising order.
enum class Needs : std::uint8_t { kNothing, kFinishedProgram, kEveryCall };

struct RecordingPlan {
  record::TraceRequest request;
  std::filesystem::path output;
  int exit_status = 0;
};

// Makes the plan record the counters that `options` ask for. It ignores ProfileOptions::recording.
void add_counters(RecordingPlan& plan, const ProfileOptions& options);

struct Scope::Impl {
  struct Shared {
    std::mutex mutex;  // around any use of the run
    int exit_status = 0;
    std::vector<std::string> notes;
    bool is_cached = false;
  };

  // Locks the run, checks that it has what the question needs, and returns what `work` does.
  template <class Work>
  auto answer(Needs needs, const Work& work) const {
    return base::answering([&] {
      const std::scoped_lock lock(shared->mutex);
      require(needs);
      return work();
    });
  }

  void require(Needs needs) const;

  // Raises if any value of this tree could be wrong.
  void require_sound(const analysis::CallTree& tree) const;

  std::shared_ptr<Shared> shared;
  analysis::TraceSubject subject;
};

Result result_of(const analysis::Judgement& judgement);
TreeNode public_node(const analysis::TreeView& view, analysis::NodeId row);
std::int64_t public_range_id(run::RangeNumber range);

// These visit what calls(), launches() and copies() list, and raise where those cannot tell.
void for_each_listed_call(const analysis::TraceSubject& subject,
                          const std::function<void(const run::Call&)>& visit);
void for_each_listed_work(const analysis::TraceSubject& subject, run::WorkKind kind,
                          const std::function<void(const run::Work&)>& visit);

Call public_call(const run::Run& run, const run::Call& call);
Work public_work(const run::Run& run, const run::Work& work);

}  // namespace assay
