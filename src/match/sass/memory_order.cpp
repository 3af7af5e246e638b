// Reads the memory order of an access from the instructions around it. The access itself only says
// that it is atomic (.STRONG), and ptxas adds the rest:
//
//   release   MEMBAR.ALL before it
//   seq_cst   MEMBAR.SC before it
//   acquire   CCTL.IVALL after it, but nothing at block scope
//
// A fence of its own differs from the first only by a CCTL.IVALL that follows the MEMBAR.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "match/sass/memory_facts.hpp"
#include "match/sass/sass_dialect.hpp"

namespace assay::match {
namespace {

using code::Index;
using code::Statement;

// What may belong to an access on one side of it. Several are set where the code leaves it open.
struct OwnFence {
  bool none = false;
  bool plain = false;
  bool sequential = false;
};

constexpr OwnFence kAnyFence = {true, true, true};

enum class Neighbour : std::uint8_t {
  kOther,
  kPlainAccess,
  kAtomicAccess,
  kFence,
  kInvalidation,
  kSynchronisation,
  kCall,
  kUnknown,
};

constexpr std::string_view kAtomics = "ATOM ATOMG ATOMS RED REDG REDAS SUATOM SURED";

bool shows_that_it_is_atomic(const Statement& statement) {
  return statement.has("STRONG") || statement.has("MMIO") ||
         base::has_item(kAtomics, statement.opcode);
}

Neighbour kind_of(const code::Code& code, Index index) {
  const std::string_view opcode = code.instructions[index].opcode;
  if (opcode == "MEMBAR") return Neighbour::kFence;
  if (opcode == "CALL") return Neighbour::kCall;
  if (base::has_item("BAR UCGABAR_ARV UCGABAR_WAIT SYNCS", opcode))
    return Neighbour::kSynchronisation;
  if (!code.set->vocabulary().has_opcode(opcode)) return Neighbour::kUnknown;
  if (!base::has_item("CCTL LD LDG LDS ST STG STS STAS LDGMC", opcode) &&
      !base::has_item(kAtomics, opcode))
    return Neighbour::kOther;
  const Statement statement = code.parse(index);
  if (statement.has("CONSTANT") || (statement.guard && statement.guard->never_holds()))
    return Neighbour::kOther;
  if (opcode == "CCTL")
    return statement.has("IVALL") ? Neighbour::kInvalidation : Neighbour::kOther;
  return shows_that_it_is_atomic(statement) ? Neighbour::kAtomicAccess : Neighbour::kPlainAccess;
}

// Follows every path from one access, backwards or forwards, to what ends the search on it.
class FenceFinder {
 public:
  explicit FenceFinder(const Subject& subject)
      : access_(subject),
        code_(subject.flow.code()),
        graph_(subject.flow.graph()),
        hides_scope_(space_of(subject.statement.opcode) == "shared"),
        // ptxas turns some atomics into several accesses, and puts the fences around them all.
        may_be_expanded_(subject.statement.has("CAST") ||
                         (subject.statement.has("CAS") &&
                          subject.flow.shared_loop_depth(subject.index, subject.index) > 0)) {}

  OwnFence before() { return walk(false); }
  OwnFence after() { return walk(true); }

 private:
  struct Step {
    Index at = 0;
    bool is_distant = false;  // an access or a branch lies between here and the subject
    bool has_invalidation = false;
    bool has_left_block = false;

    auto operator<=>(const Step&) const = default;
  };

  OwnFence walk(bool forwards) {
    constexpr std::size_t kMostSteps = 100'000;
    found_ = {};
    std::set<Step> seen;
    std::vector<Step> pending = {{access_.index}};
    while (!pending.empty()) {
      Step from = pending.back();
      pending.pop_back();
      for (const Index next : forwards ? successors(from.at) : predecessors(from.at)) {
        Step step = from;
        step.at = next;
        if (graph_.block_of(next) != graph_.block_of(from.at))
          step.is_distant = step.has_left_block = true;
        if (!seen.insert(step).second) continue;
        if (seen.size() > kMostSteps) return kAnyFence;
        if (forwards ? passes_forwards(step) : passes_backwards(step)) pending.push_back(step);
      }
    }
    found_.none = found_.none || (!found_.plain && !found_.sequential);
    return found_;
  }

  std::vector<Index> successors(Index at) {
    const auto id = graph_.block_of(at);
    if (id && at + 1 < graph_.blocks[*id].end) return {at + 1};
    if (!id || std::ranges::count(graph_.unresolved, at) > 0) {
      found_ = kAnyFence;
      return {};
    }
    std::vector<Index> next;
    for (const code::Edge& edge : graph_.blocks[*id].edges)
      next.push_back(graph_.blocks[edge.to].first);
    found_.none = found_.none || next.empty() || code_.instructions[at].opcode == "EXIT";
    return next;
  }

  std::vector<Index> predecessors(Index at) {
    const auto id = graph_.block_of(at);
    if (id && at > graph_.blocks[*id].first) return {at - 1};
    if (!id || !graph_.unresolved.empty()) {
      found_ = kAnyFence;
      return {};
    }
    std::vector<Index> earlier;
    for (const code::Block& block : graph_.blocks) {
      if (std::ranges::count(block.edges, *id, &code::Edge::to) > 0)
        earlier.push_back(block.end - 1);
    }
    if (*id == 0) {
      found_.none = true;
      // libcu++ writes seq_cst as a fence and an access, which -G puts in different functions.
      found_.sequential = found_.sequential || is_compiled_separately(code_);
    }
    return earlier;
  }

  [[nodiscard]] bool may_be_skipped(const Statement& other) const {
    return other.guard && other.guard != access_.statement.guard;
  }

  // Both of these return whether the search goes on past the instruction.
  bool passes_forwards(Step& step) {
    const Neighbour kind = kind_of(code_, step.at);
    if (kind != Neighbour::kInvalidation) return passes(kind, step);
    found_.plain = true;
    found_.none = found_.none || step.is_distant || may_be_skipped(code_.parse(step.at));
    return false;
  }

  bool passes_backwards(Step& step) {
    const Neighbour kind = kind_of(code_, step.at);
    step.has_invalidation = step.has_invalidation || kind == Neighbour::kInvalidation;
    found_.sequential = found_.sequential || kind == Neighbour::kCall;
    if (kind != Neighbour::kFence) return passes(kind, step);
    const Statement fence = code_.parse(step.at);
    const bool is_sequential = fence.has("SC");
    const bool may_be_own = (hides_scope_ || scope_of(fence) == scope_of(access_.statement)) &&
                            (is_sequential || !step.has_invalidation);
    if (may_be_own) (is_sequential ? found_.sequential : found_.plain) = true;
    found_.none = found_.none || !may_be_own || step.is_distant || may_be_skipped(fence) ||
                  !shows_that_it_is_atomic(access_.statement) ||
                  (hides_scope_ && scope_of(fence) != "block");
    // Under another guard, this may be the fence of an access on the other side of a branch.
    return may_be_skipped(fence);
  }

  bool passes(Neighbour kind, Step& step) {
    if (kind == Neighbour::kOther || kind == Neighbour::kInvalidation) return true;
    if (kind == Neighbour::kUnknown) found_ = kAnyFence;
    // Within a block, ptxas moves even atomic accesses between an access and its fence.
    const bool may_be_between =
        kind == Neighbour::kPlainAccess ||
        (kind == Neighbour::kAtomicAccess && (may_be_expanded_ || !step.has_left_block)) ||
        may_be_skipped(code_.parse(step.at));
    step.is_distant = true;
    step.has_invalidation = false;
    found_.none = found_.none || !may_be_between;
    return may_be_between;
  }

  const Subject& access_;
  const code::Code& code_;
  const code::FlowGraph& graph_;
  bool hides_scope_;
  bool may_be_expanded_;
  OwnFence found_;
};

// The order for each pair of fences. A row is for no fence before the access, a plain one or a
// sequential one. Its columns are for no invalidation after it, and for one.
using OrderTable = std::array<std::array<std::string_view, 2>, 3>;

// Facts keep views, so each list of orders must last.
std::string_view lasting(const std::set<std::string_view>& orders) {
  thread_local std::set<std::string> lists;
  return *lists.insert(fmt::to_string(fmt::join(orders, "/"))).first;
}

Facts order_by(const OrderTable& table, const Subject& subject) {
  const Statement& statement = subject.statement;
  const bool is_atomic = shows_that_it_is_atomic(statement);
  // Shared memory has the same instructions for plain and for atomic loads and stores.
  if (!is_atomic && !base::has_item("LDS STS STAS", statement.opcode))
    return Facts().set("order", "",
                       base::has_item("UBLKRED UTMAREDG", statement.opcode) ? "relaxed" : "");
  FenceFinder finder(subject);
  const OwnFence before = finder.before();
  OwnFence after = finder.after();
  const bool is_in_shared = space_of(statement.opcode) == "shared";
  if (scope_of(statement) == "block" || (is_in_shared && after.none)) after = kAnyFence;
  if (base::has_item("RED REDG REDAS SURED", statement.opcode)) after = {.none = true};

  std::set<std::string_view> orders;
  const std::array rows = {before.none, before.plain, before.sequential};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows.at(row) && after.none) orders.insert(table.at(row)[0]);
    if (rows.at(row) && after.plain) orders.insert(table.at(row)[1]);
  }
  if (is_atomic && orders.size() == 1) return Facts().set("order", *orders.begin());
  return Facts().set("order", lasting(orders), lasting(orders));
}

}  // namespace

Facts order_as_load(const Subject& subject) {
  return order_by({{{"relaxed", "acquire"}, {"relaxed", "acquire"}, {"relaxed", "seq_cst"}}},
                  subject);
}

Facts order_as_store(const Subject& subject) {
  return order_by({{{"relaxed", "relaxed"}, {"release", "release"}, {"seq_cst", "seq_cst"}}},
                  subject);
}

Facts order_as_atomic(const Subject& subject) {
  return order_by({{{"relaxed", "acquire"}, {"release", "acq_rel"}, {"relaxed", "seq_cst"}}},
                  subject);
}

}  // namespace assay::match
