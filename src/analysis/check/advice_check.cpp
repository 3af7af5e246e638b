#include "analysis/check/advice_check.hpp"

#include "analysis/advise/advise.hpp"

namespace assay::analysis {

Account check_advice(const AdviceAssertion& assertion, std::vector<CodeLedger> ledgers,
                     program::Disassembler& disassembler, CheckResult& result) {
  Account account;
  std::size_t unknown = 0;
  for (CodeLedger& ledger : ledgers) {
    const AdviceReport report =
        advise(ledger.program(), program::with_callees(ledger.program(), ledger.functions()),
               {{assertion.block}, assertion.ids}, disassembler);
    for (const KernelAdvice& kernel : report.kernels) {
      result.assertions_passed += kernel.advice.empty() ? 1 : 0;
      unknown += kernel.unknown_addresses();
      for (const Advice& advice : kernel.advice) {
        Finding& problem = result.problems.emplace_back(finding_of(kernel, advice));
        problem.message = fmt::format("{}: {}", advice.id, problem.message);
        problem.line = assertion.line;
      }
    }
    ledger.examine(ledger.functions());
    account.add(ledger.close());
    account.add(report.account);
    ledger.doubt_lost_architectures(account);
  }
  if (unknown > 0) {
    result.notes.push_back(fmt::format("no advice can be given on {} whose address is not known",
                                       base::counted(unknown, "access", "accesses")));
  }
  return account;
}

}  // namespace assay::analysis
