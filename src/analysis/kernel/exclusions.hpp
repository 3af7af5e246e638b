// Enters in an account what the user's exclusions left out, so that no pass hides them.
#pragma once

#include <set>

#include "analysis/verdict/account.hpp"
#include "program/selection.hpp"

namespace assay::analysis {

// `candidates` are the mangled names that the selection would have chosen but for its exclusions,
// or more.
void account_for_exclusions(const program::Selection& selection,
                            const std::set<std::string>& candidates, Account& account);

// Enters the files of a folder or a wheel that hold no GPU code.
void account_for_other_files(const program::Program& program, Account& account);

}  // namespace assay::analysis
