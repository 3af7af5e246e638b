#include "analysis/samples/sampled_kernels.hpp"

#include "base/text.hpp"
#include "program/call_scope.hpp"

namespace assay::analysis {

using structure::DeviceCode;

SampledKernels::SampledKernels(const run::Run& run) : samples_(run), stored_(run) {
  std::map<program::Program*, program::FunctionList> wanted;
  for (const auto& [cubin, symbol] : samples_.functions) {
    // A subroutine is named "$caller$callee".
    const std::vector<std::string_view> names = base::split(symbol, '$');
    const StoredCode::Kernel found =
        cubin && !names.empty() ? stored_.function_in(*cubin, names.front()) : StoredCode::Kernel();
    Entry& entry = entries_.emplace_back(Entry{found.function});
    if (found.function == nullptr) continue;
    for (const binary::Subroutine& routine : found.function->subroutines) {
      if (names.size() > 1 && routine.mangled == names.back()) entry.offset = routine.offset;
    }
    wanted[found.program].push_back(found.function);
  }
  for (auto& [program, functions] : wanted) {
    const std::vector<program::CallScope> scopes = program::call_scopes(*program, functions);
    for (const program::CallScope& scope : scopes) {
      for (const binary::Function* callee : scope.functions)
        callers_[callee].insert(scope.functions.front());
    }
    functions = program::functions_in(scopes);
  }
  try {
    read_code(wanted);
  } catch (const Error& error) {
    failure_ = fmt::format("the sampled kernels cannot be read: {}", error.what());
  }
}

void SampledKernels::read_code(const std::map<program::Program*, program::FunctionList>& wanted) {
  // A disassembler is slow to start, so it gets the functions of all cubins at once.
  std::vector<code::FunctionInFile> places;
  std::map<const binary::Function*, Read> read;
  for (const auto& [program, functions] : wanted) {
    for (const binary::Function* function : functions) {
      places.push_back({program, function});
      read[function].program = program;
    }
  }
  program::Disassembler().read(places, {}, [&](std::size_t at, const code::Code& code) {
    const binary::Function& function = *places[at].function;
    Read& entry = read.at(&function);
    entry.code = std::make_unique<DeviceCode>(function, code, entry.program->source_map(function));
  });
  read_ = std::move(read);
}

SampledKernels::Place SampledKernels::place_of(const run::GpuSample& sample) const {
  const Entry& entry = entries_[sample.function];
  const auto found = read_.find(entry.function);
  if (found == read_.end()) return {};
  DeviceCode* code = found->second.code.get();
  const auto index = code->code().index_at(std::int64_t{entry.offset} + sample.offset);
  return index ? Place{code, *index} : Place();
}

std::string_view SampledKernels::function_of(const run::GpuSample& sample) const {
  std::string_view symbol = samples_.functions[sample.function].mangled;
  base::consume(symbol, "$");
  return base::take_until(symbol, '$');
}

program::FunctionList SampledKernels::callers_of(std::size_t function) const {
  const auto found = callers_.find(entries_[function].function);
  if (found == callers_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

SampledKernels::Place SampledKernels::callee_of(DeviceCode& caller,
                                                const DeviceCode::CallSite& call) const {
  if (call.target) return {&caller, *call.target};
  for (const binary::Function* other :
       read_.at(&caller.function()).program->siblings(caller.function())) {
    if (other->mangled == call.callee && read_.contains(other)) return {read_.at(other).code.get()};
  }
  return {};
}

const std::vector<code::Index>& SampledKernels::awaited_at(Place stalled,
                                                           const std::string& reason) {
  const auto [known, is_new] = awaited_.try_emplace({stalled, reason});
  if (is_new) {
    known->second = finders_.try_emplace(stalled.code, stalled.code->analyses())
                        .first->second.find(stalled.index, reason);
    if (known->second.empty()) known->second = {stalled.index};
  }
  return known->second;
}

}  // namespace assay::analysis
