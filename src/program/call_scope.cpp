#include "program/call_scope.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "binary/cubin.hpp"

namespace assay::program {

using binary::Architecture;
using binary::Function;

namespace {

using FunctionsByName = std::map<std::string_view, const Function*>;

// `by_name` is filled on first need, and may then serve each function of the same image.
CallScope scope_among(const Program& program, const Function& function, FunctionsByName& by_name) {
  CallScope scope = {{&function}, {}};
  if (function.callees.empty()) return scope;
  if (by_name.empty()) {
    for (const Function* sibling : program.siblings(function)) by_name[sibling->mangled] = sibling;
  }
  std::set<std::string_view> seen = {function.mangled};
  for (std::size_t next = 0; next < scope.functions.size(); ++next) {
    for (const std::string& callee : scope.functions[next]->callees) {
      if (!seen.insert(callee).second) continue;
      if (const auto found = by_name.find(callee); found != by_name.end()) {
        scope.functions.push_back(found->second);
      } else if (!binary::is_driver_function(callee)) {
        scope.unseen.push_back(callee);
      }
    }
  }
  return scope;
}

}  // namespace

std::vector<CallScope> call_scopes(const Program& program, const FunctionList& functions) {
  std::vector<CallScope> scopes;
  std::map<std::size_t, FunctionsByName> by_image;
  for (const Function* function : functions)
    scopes.push_back(scope_among(program, *function, by_image[function->image]));
  return scopes;
}

FunctionList functions_in(const std::vector<CallScope>& scopes) {
  FunctionList functions;
  for (const CallScope& scope : scopes)
    std::ranges::copy(scope.functions, std::back_inserter(functions));
  std::ranges::sort(functions, {}, [](const Function* function) {
    return std::pair(function->image, function->index);
  });
  functions.erase(std::ranges::unique(functions).begin(), functions.end());
  return functions;
}

FunctionList with_callees(Program& program, const FunctionList& functions) {
  std::vector<CallScope> scopes = call_scopes(program, functions);
  std::set<std::pair<Architecture, std::string>> sought;
  std::map<Architecture, std::multimap<std::string_view, const Function*>> unlinked;
  for (std::size_t next = 0; next < scopes.size(); ++next) {
    const Architecture arch = scopes[next].functions.front()->arch;
    for (const std::string& callee : std::vector(scopes[next].unseen)) {
      if (!sought.emplace(arch, callee).second) continue;
      const auto [index, is_new] = unlinked.try_emplace(arch);
      for (const Function* function : is_new ? program.functions({&arch, 1}) : FunctionList()) {
        if (!function->is_linked && !function->is_kernel)
          index->second.emplace(function->mangled, function);
      }
      // An indirect call may reach any unlinked device function.
      auto [at, end] = callee == binary::kUnnamedCallee
                           ? std::pair(index->second.begin(), index->second.end())
                           : index->second.equal_range(callee);
      for (; at != end; ++at) scopes.push_back(call_scope(program, *at->second));
    }
  }
  return functions_in(scopes);
}

CallScope call_scope(const Program& program, const Function& function) {
  FunctionsByName siblings;
  return scope_among(program, function, siblings);
}

}  // namespace assay::program
