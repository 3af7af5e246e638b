// Selects functions by architecture and name. Except in select_any(), selecting none is an error.
#pragma once

#include <string>
#include <vector>

#include "binary/names.hpp"
#include "program/program.hpp"

namespace assay::program {

struct Selection {
  std::vector<binary::Architecture> archs;  // none: all
  std::vector<binary::NameFilter> names;    // none: all
  std::vector<binary::NameFilter> excluded;

  static Selection parse(const std::vector<std::string>& archs,
                         const std::vector<std::string>& names,
                         const std::vector<std::string>& excluded = {});

  // Whether the function is named and not excluded.
  [[nodiscard]] bool has_name(const std::string& mangled) const;
  [[nodiscard]] bool excludes(const std::string& mangled) const;
};

// Returns the selected kernels and device functions. Raises, with the nearest candidates, unless
// every name is found for every architecture, in a function that is not excluded.
FunctionList select(Program& program, const Selection& selection);

// Works like select(), but may return an empty list.
FunctionList select_any(Program& program, const Selection& selection);

// Raises "no kernel matches", with the nearest names among `functions`.
[[noreturn]] void fail_no_such_name(const binary::NameFilter& name, const FunctionList& functions,
                                    const std::string& where);

// Returns what tells a function from others of its name: its archive member, or else the source
// file of its anonymous namespace. It is empty if there is neither.
std::string_view source_of(const Program& program, const binary::Function& function);

// All the code that a function can run.
struct CallScope {
  FunctionList functions;           // the function first, then what it calls
  std::vector<std::string> unseen;  // callees whose code is not in the cubin
};

CallScope call_scope(const Program& program, const binary::Function& function);
std::vector<CallScope> call_scopes(const Program& program, const FunctionList& functions);

// Returns each function of these scopes once, in file order.
FunctionList functions_in(const std::vector<CallScope>& scopes);

// Returns these functions and all that they call, in file order. Unlike a CallScope, it follows
// calls from one unlinked object of a library into another.
FunctionList with_callees(Program& program, const FunctionList& functions);

}  // namespace assay::program
