#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analysis/kernel/inputs.hpp"
#include "api/internal.hpp"
#include "report/check/findings.hpp"

namespace assay {

using binary::Function;

namespace {

template <class Read>
auto agreed(const Kernel& kernel, const program::FunctionList& functions, std::string_view what,
            const Read& read) {
  auto first = base::about(kernel.description(), [&] { return read(*functions.front()); });
  for (const Function* function : functions) {
    if (base::about(kernel.description(), [&] { return read(*function); }) == first) continue;
    base::fail("{}: its variants differ in {}; use on() or variants()", kernel.description(), what);
  }
  return first;
}

std::optional<std::uint64_t> whole_quantity(const Kernel& kernel,
                                            const program::FunctionList& functions,
                                            std::string_view name) {
  Internals::of(kernel).require_every_variant();
  const auto value = agreed(kernel, functions, name, [&](const Function& function) {
    return base::answering([&] { return analysis::quantity_of(function, name); });
  });
  return value ? std::optional(static_cast<std::uint64_t>(*value)) : std::nullopt;
}

Result result_of(analysis::CodeLedger ledger, analysis::Assertion assertion) {
  constexpr std::size_t kExplained = 5;
  program::Disassembler disassembler;
  const analysis::CheckResult checked =
      analysis::check_functions(std::move(ledger), {std::move(assertion)}, disassembler);
  report::SourceText sources;
  Result result = {checked.assertions_passed};
  for (const analysis::Finding& problem : checked.problems) {
    if (problem.verdict == analysis::Verdict::kCannotTell)
      base::fail<CannotTell>("cannot tell: {}", report::finding_text(problem, {}, sources));
    if (++result.failed <= kExplained)
      result.explanation += report::finding_text(problem, {}, sources);
  }
  if (result.failed > kExplained)
    result.explanation += fmt::format("and {} more\n", result.failed - kExplained);
  return result;
}

void add_matches(const analysis::FunctionMatches& found, Overlap overlap,
                 std::vector<Match>& matches) {
  std::set<std::uint32_t> taken;
  for (const analysis::ListedMatch& listed : found.listed) {
    const auto is_taken = [&](std::uint32_t offset) { return taken.contains(offset); };
    if (overlap == Overlap::kSkip && std::ranges::any_of(listed.offsets, is_taken)) continue;
    taken.insert(listed.offsets.begin(), listed.offsets.end());
    Match match = {binary::name_of(found.function->mangled),
                   found.function->arch.name(),
                   {},
                   listed.registers,
                   listed.alternative};
    for (const std::uint32_t offset : listed.offsets)
      match.instructions.push_back(public_instruction(*found.set, offset, found.texts.at(offset)));
    matches.push_back(std::move(match));
  }
}

}  // namespace

// Callers go through kernels one by one, and nvdisasm takes as long to start as to decode a small
// cubin. So the first question about such a cubin puts all of it in the cache.
std::unique_lock<std::mutex> Kernel::Impl::lock_code() const {
  constexpr std::uint64_t kSmallCubinBytes = 256 << 10;
  std::unique_lock lock = binary->lock();
  program::FunctionList neighbours;
  for (const Function* function : functions) {
    if (!binary->read_images.insert(function->image).second) continue;
    const program::FunctionList siblings = binary->program.siblings(*function);
    std::uint64_t bytes = 0;
    for (const Function* sibling : siblings) bytes += sibling->code_bytes;
    if (bytes <= kSmallCubinBytes) std::ranges::copy(siblings, std::back_inserter(neighbours));
  }
  try {
    program::Disassembler disassembler;
    binary->program.read_code(neighbours, disassembler, [](std::size_t, const code::Code&) {});
  } catch (const Error&) {
    return lock;  // the question reports the error itself, if it is affected
  }
  return lock;
}

Kernel::Impl Kernel::Impl::select(const std::shared_ptr<Binary::Impl>& binary,
                                  const program::Selection& selection) {
  Impl kernel = {binary, analysis::select_kernels(binary->program, selection), selection};
  // A loop over the variants would silently skip a kernel without machine code, so raise now. Other
  // doubts wait for a question.
  kernel.ledger().require_machine_code_of_each_source();
  return kernel;
}

analysis::CodeLedger Kernel::Impl::ledger() const {
  if (!selection) return {binary->program, functions};
  return {binary->program, *selection, functions};
}

void Kernel::Impl::require_every_variant() const {
  if (!selection) return;
  const auto lock = binary->lock();
  if (is_known_whole) return;
  analysis::CodeLedger all = ledger();
  all.examine(functions);
  base::about("cannot tell", [&] { all.close().require_no_doubt(); });
  is_known_whole = true;
}

void Kernel::Impl::require_whole_origin() const {
  if (origin) origin->require_every_variant();
}

Kernel::Kernel(Impl impl) : impl_(std::make_shared<const Impl>(std::move(impl))) {}

std::vector<Kernel> Kernel::variants() const {
  const auto origin = impl_->selection ? impl_ : impl_->origin;
  std::vector<Kernel> variants;
  for (const Function* function : impl_->functions)
    variants.push_back(Kernel({impl_->binary, {function}, std::nullopt, origin, impl_->loop}));
  return variants;
}

Kernel Kernel::on(const std::string& arch) const {
  const auto wanted = binary::Architecture::parse(arch);
  program::FunctionList functions = impl_->functions;
  std::erase_if(functions,
                [&](const Function* function) { return !wanted.selects(function->arch); });
  if (functions.empty())
    base::fail<base::NotFound>("{}: has no machine code for {}", description(), wanted.name());
  std::optional<program::Selection> selection = impl_->selection;
  if (selection) selection->archs = {wanted};
  return Kernel({impl_->binary, std::move(functions), std::move(selection), nullptr, impl_->loop});
}

Kernel Kernel::without(const std::string& name) const {
  const binary::NameFilter excluded(name);
  Impl rest = {impl_->binary, impl_->functions, impl_->selection, impl_->origin, impl_->loop};
  std::erase_if(rest.functions,
                [&](const Function* function) { return excluded.accepts(function->mangled); });
  if (rest.functions.empty())
    base::fail<base::NotFound>("{}: '{}' excludes every variant", description(), name);
  if (rest.selection) rest.selection->excluded.push_back(excluded);
  return Kernel(std::move(rest));
}

Kernel Kernel::loop(const std::string& which) const {
  if (impl_->loop) base::fail("{}: is narrowed to a loop already", description());
  return Kernel({impl_->binary, impl_->functions, impl_->selection, impl_->origin,
                 analysis::LoopChoice(which)});
}

std::string Kernel::description() const {
  std::set<std::string_view> names;
  std::set<binary::Architecture> archs;
  for (const Function* function : impl_->functions) {
    names.insert(function->mangled);
    archs.insert(function->arch);
  }
  std::vector<std::string> arch_names;
  for (const binary::Architecture arch : archs) arch_names.push_back(arch.name());
  return fmt::format("{}{}{} ({})",
                     impl_->loop ? fmt::format("loop '{}' of ", impl_->loop->text()) : "",
                     binary::shorten(binary::name_of(impl_->functions.front()->mangled)),
                     names.size() == 1 ? "" : fmt::format(" and {} more", names.size() - 1),
                     fmt::join(arch_names, ", "));
}

std::string Kernel::name() const {
  return agreed(*this, impl_->functions, "name",
                [](const Function& function) { return binary::name_of(function.mangled); });
}

std::string Kernel::mangled() const {
  return agreed(*this, impl_->functions, "name",
                [](const Function& function) { return function.mangled; });
}

std::string Kernel::arch() const {
  return agreed(*this, impl_->functions, "architecture",
                [](const Function& function) { return function.arch.name(); });
}

std::uint64_t Kernel::registers() const {
  return whole_quantity(*this, impl_->functions, "registers").value_or(0);
}

std::uint64_t Kernel::stack_bytes() const {
  return whole_quantity(*this, impl_->functions, "stack_bytes").value_or(0);
}

std::uint64_t Kernel::shared_bytes() const {
  return whole_quantity(*this, impl_->functions, "shared_bytes").value_or(0);
}

std::optional<std::uint64_t> Kernel::max_threads() const {
  return whole_quantity(*this, impl_->functions, "max_threads");
}

double Kernel::occupancy(std::uint64_t block_size, std::uint64_t dynamic_shared_bytes) const {
  impl_->require_every_variant();
  return agreed(*this, impl_->functions, "occupancy", [&](const Function& function) {
    return binary::occupancy_of(function, {block_size, dynamic_shared_bytes}).percent();
  });
}

std::vector<Instruction> Kernel::instructions() const {
  if (impl_->loop) base::fail("{}: find(\"_\") gives the instructions of a loop", description());
  if (impl_->functions.size() > 1)
    base::fail("{}: has several variants; use on() or variants()", description());
  const auto lock = impl_->lock_code();
  program::Disassembler disassembler;
  std::vector<Instruction> instructions;
  impl_->binary->program.read_code(
      impl_->functions, disassembler, [&](std::size_t /*index*/, const code::Code& code) {
        for (const code::Instruction& one : code.instructions)
          instructions.push_back(public_instruction(*code.set, one.offset, one.text));
      });
  return instructions;
}

std::vector<Match> Kernel::find(const Pattern& pattern, Overlap overlap) const {
  return base::answering([&] {
    constexpr std::uint64_t kMostListed = 1'000'000;
    impl_->require_whole_origin();
    const auto lock = impl_->lock_code();
    const analysis::MatchReport report =
        analysis::find_matches(impl_->ledger(), pattern.impl_->pattern, kMostListed, impl_->loop);
    if (!report.doubt.empty())
      base::fail<CannotTell>("cannot tell all matches of {}: {}", pattern.text(), report.doubt);
    if (report.listed < report.count)
      base::fail("{} has {} matches, too many to list", pattern.text(), report.count);
    std::vector<Match> matches;
    for (const analysis::FunctionMatches& found : report.functions)
      add_matches(found, overlap, matches);
    return matches;
  });
}

Match Kernel::find_unique(const Pattern& pattern) const {
  std::vector<Match> matches = find(pattern);
  if (matches.size() == 1) return std::move(matches.front());
  base::fail("{}: expected one match of {}, but found {}\n{}", description(), pattern.text(),
             matches.size(), check_count(pattern, "1").explanation);
}

Result Kernel::check_count(const Pattern& pattern, const std::string& bound) const {
  return base::answering([&] {
    impl_->require_whole_origin();
    const auto lock = impl_->lock_code();
    analysis::PatternAssertion assertion(pattern.impl_->pattern, analysis::Bound::parse(bound));
    assertion.may_be_negated = true;
    assertion.loop = impl_->loop;
    return result_of(impl_->ledger(), {std::move(assertion)});
  });
}

Result Kernel::check_quantity(const std::string& name, const std::string& bound) const {
  return base::answering([&] {
    if (name == "occupancy")
      base::fail("the occupancy depends on a block size; use Kernel::occupancy()");
    impl_->require_whole_origin();
    const auto lock = impl_->binary->lock();
    return result_of(impl_->ledger(),
                     {analysis::QuantityAssertion{name, analysis::Bound::parse(bound)}});
  });
}

}  // namespace assay
