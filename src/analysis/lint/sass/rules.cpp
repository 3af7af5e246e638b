#include "analysis/lint/sass/rules.hpp"

#include <algorithm>
#include <set>

namespace assay::analysis {

using binary::Function;
using code::Flow;
using code::Index;

namespace {

// Returns the first few instructions that depend on a result, directly or not.
Places dependents_of(Flow& flow, Index writer) {
  constexpr std::size_t kMost = 24;
  Places found = {writer};
  for (std::size_t next = 0; next < found.size() && found.size() < kMost; ++next) {
    for (const code::Reader& reader : flow.readers(found[next])) {
      if (std::ranges::count(found, reader.index) == 0) found.push_back(reader.index);
    }
  }
  return found;
}

// A 16-bit atomic has two loops that repeat on the result of its compare-and-swap.
int retry_loops_around(Flow& flow, Index atomic) {
  static const RulePattern kBranches("BRA");
  const Places branches = kBranches.starts_in(flow);
  std::set<int> depths = {0, flow.shared_loop_depth(atomic, atomic)};
  for (const Index dependent : dependents_of(flow, atomic)) {
    if (std::ranges::binary_search(branches, dependent))
      depths.insert(flow.shared_loop_depth(atomic, dependent));
  }
  return static_cast<int>(depths.size()) - 1;
}

Cost find_cas_loops(const Function& /*function*/, Flow& flow) {
  static const RulePattern kLoops("cas_loop()");
  // A generic half-precision atomic carries loops for the spaces in which it is not native.
  static const RulePattern kWithFallback("ATOM P_, _ ... QSPC");
  static const RulePattern kGlobalLoops("cas_loop(global) | cas_loop(generic)");
  return {(kWithFallback.is_in(flow) ? kGlobalLoops : kLoops).starts_in(flow),
          "atomic made of a compare-and-swap loop", "atomics made of compare-and-swap loops",
          "it slows down under contention; use a type and a memory space with a native atomic",
          retry_loops_around};
}

// cuda::atomic_ref is always generic, and a separately compiled function cannot know the space.
Cost find_generic_accesses(const Function& function, Flow& flow) {
  static const RulePattern kAccesses("load(generic, scope=none) | store(generic, scope=none)");
  static const RulePattern kSpaceTests("QSPC");
  if (!function.is_kernel || kSpaceTests.is_in(flow)) return {};
  // The first load of a compare-and-swap loop is a part of that atomic.
  static const RulePattern kSwaps("atomic(cas, generic)");
  Places places = kAccesses.starts_in(flow);
  if (const Places swaps = kSwaps.starts_in(flow); !swaps.empty()) {
    std::erase_if(places, [&](Index access) {
      const Places dependents = dependents_of(flow, access);
      return std::ranges::find_first_of(dependents, swaps) != dependents.end();
    });
  }
  return {std::move(places), "access through a generic address",
          "accesses through generic addresses",
          "the compiler cannot tell the memory space; pass the pointer directly, inline the "
          "function that takes it, or, if it is global, use __builtin_assume(__isGlobal(p))"};
}

// A warpgroup product that starts only when all earlier ones are over, and is awaited in its turn,
// runs alone. One such product may be all that the author wrote, so two must follow each other.
Cost find_serialised_products(const Function& /*function*/, Flow& flow) {
  // This opcode pattern includes the empty product by which ptxas closes a group that it broke up.
  static const RulePattern kSteps("HGMMA | IGMMA | QGMMA | BGMMA | WARPGROUP.DEPBAR");
  static const RulePattern kProducts("mma(warpgroup)");
  static const RulePattern kFullWaits("WARPGROUP.DEPBAR _, 0x0");
  const Places steps = kSteps.starts_in(flow);
  if (steps.empty()) return {};
  const Places products = kProducts.starts_in(flow);
  const Places waits = kFullWaits.starts_in(flow);
  const auto is_wait = [&](std::size_t step) {
    return step < steps.size() && std::ranges::binary_search(waits, steps[step]);
  };
  const auto runs_alone = [&](std::size_t step) {
    return step < steps.size() && !is_wait(step) && is_wait(step + 1) &&
           (step == 0 || is_wait(step - 1));
  };
  Places places;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const bool has_lone_neighbour = runs_alone(step + 2) || (step >= 2 && runs_alone(step - 2));
    if (runs_alone(step) && has_lone_neighbour && std::ranges::binary_search(products, steps[step]))
      places.push_back(steps[step]);
  }
  return {std::move(places), "serialised warpgroup product", "serialised warpgroup products",
          "each wgmma is awaited before the next starts; leave the accumulators alone, and make no "
          "call, between wgmma.fence and wgmma.wait_group; ptxas prints its reason as a "
          "\"Potential Performance Loss\""};
}

constexpr auto kLintRules = std::to_array<LintRule>({
    {"spill", "Registers are spilled to local or shared memory.", find_spills, true,
     "local_memory"},
    {"local-array", "An array, or a copy of a kernel parameter, is kept in local memory.",
     find_local_arrays, true, "local_memory"},
    {"accidental-fp64", "Floats are widened, computed in double precision, and narrowed again.",
     find_accidental_doubles},
    {"slow-division", "A loop holds a division that takes many instructions.", find_slow_divisions},
    {"cas-loop", "An atomic is made of a compare-and-swap loop.", find_cas_loops},
    {"generic-access", "The compiler could not tell the memory space of a load or a store.",
     find_generic_accesses},
    {"serialised_mma", "Warpgroup products run one at a time, where they could overlap.",
     find_serialised_products, false},
    {"uncoalesced", "The threads of a warp touch far more global memory than they use.",
     find_uncoalesced_accesses, false},
    {"narrow_access", "Data streams through the kernel one or two bytes to a thread.",
     find_narrow_accesses, false},
    {"bank_conflicts", "Threads of a warp wait for each other at the banks of shared memory.",
     find_bank_conflicts, false},
    {"constant_memory", "The threads of a warp read different constants, one after another.",
     find_divergent_constants, false},
    {"tensor_cores_unused", "A product of 16-bit matrices uses no tensor core.",
     find_products_without_tensor_cores, false},
});

}  // namespace

std::span<const LintRule> sass_lint_rules() { return kLintRules; }

}  // namespace assay::analysis
