// Gives every question about a run its account, from the ledger of that run.
//
// The ledger lists each way in which the run falls short of what its program did. Each such gap is
// a doubt, unless the question declares that it cannot change the answer.
#pragma once

#include <set>

#include "analysis/trace/trace_subject.hpp"
#include "analysis/verdict/account.hpp"

namespace assay::analysis {

// The gaps that some questions can bear. Lost records, a partial capture and a program that failed
// are not among them. A silent call is one that left no record of its GPU work.
enum class Gap : std::uint8_t {
  kNoCudaRecords,     // the run is merged, or no process of it used CUDA
  kOnlyHostRuntimes,  // no process used CUDA, but the run is one rank's, with MPI or OpenMP
  kLostPathsOrSamples,
  kWholeGraph,  // nsys recorded a graph's launch, but not its kernels
  kSilentGraph,
  kSilentAsyncCopy,
  kSilentCopy,
  kSilentMemset,
  kOtherSilentCall,
};

class HarmlessGaps {
 public:
  // Makes an empty set, for a question that any gap could affect.
  HarmlessGaps() = default;

  // Returns the gaps that cannot affect a question about API calls or ranges alone.
  static HarmlessGaps for_calls();

  // Returns the gaps that cannot affect a question about kernels, such as silent copies.
  static HarmlessGaps for_kernels();

  [[nodiscard]] HarmlessGaps with(std::initializer_list<Gap> gaps) const;
  [[nodiscard]] HarmlessGaps without(std::initializer_list<Gap> gaps) const;
  [[nodiscard]] bool has(Gap gap) const { return gaps_.contains(gap); }

 private:
  std::set<Gap> gaps_;
};

Account account_of(const TraceSubject& subject, const HarmlessGaps& harmless);

// Raises the doubts that account_of() finds, if there are any.
void require_account(const TraceSubject& subject, const HarmlessGaps& harmless);

}  // namespace assay::analysis
