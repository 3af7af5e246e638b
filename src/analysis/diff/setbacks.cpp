#include "analysis/diff/setbacks.hpp"

#include <cmath>
#include <set>

#include "analysis/advise/advise.hpp"

namespace assay::analysis {
namespace {

constexpr double kNotablyMore = 1.2;

// The accesses of one space and operation on one source line, or in all of a function without
// lines.
struct AccessSum {
  SourceLine line;
  double cost = 0;
  double ideal = 0;
  double worst_ratio = 0;
  const code::WarpAccess* worst = nullptr;  // null if no address is known
  std::size_t unknown = 0;

  [[nodiscard]] double ratio() const { return worst == nullptr ? 0 : cost / ideal; }
  [[nodiscard]] auto figures() const { return std::tuple(cost, ideal, unknown); }
};

using AccessSums = std::vector<AccessSum>;
using AccessFamilies = std::map<std::pair<code::Space, code::Operation>, AccessSums>;

// The sums are in the order of their lines. Files go by first use, since a build may rename them.
AccessFamilies families_in(code::Flow& flow, const binary::SourceMap& source) {
  AccessFamilies families;
  std::map<std::string, std::size_t> files;
  for (const code::WarpAccess& access : flow.traffic().accesses) {
    AccessSums& sums = families[{access.kind.space, access.kind.operation}];
    const SourceLine line = own_line_at(source, flow.code().instructions[access.index].offset);
    files.try_emplace(line.file, files.size());
    const auto known = std::ranges::find(sums, line, &AccessSum::line);
    AccessSum& sum = known == sums.end() ? sums.emplace_back(AccessSum{line}) : *known;
    if (!access.usual || access.doubt == code::Doubt::kData) {
      sum.unknown += access.doubt == code::Doubt::kNotReached ? 0 : 1;
      continue;
    }
    sum.cost += access.usual->cost;
    sum.ideal += access.usual->ideal;
    const double ratio = access.usual->cost / access.usual->ideal;
    if (ratio <= sum.worst_ratio) continue;
    sum.worst_ratio = ratio;
    sum.worst = &access;
  }
  for (auto& [kind, sums] : families) {
    std::ranges::sort(sums, {}, [&](const AccessSum& sum) {
      return std::pair(files.at(sum.line.file), sum.line.line);
    });
  }
  return families;
}

// Unrolling multiplies accesses, so sums are compared by how many times their ideal they cost.
void compare_sums(const AccessSum& old, const AccessSum& now, bool is_same_line, code::Flow& flow,
                  std::vector<Setback>& setbacks) {
  if (old.worst == nullptr || now.worst == nullptr || old.unknown > now.unknown) return;
  const bool has_worse_sum = now.ratio() >= kNotablyMore * old.ratio();
  if (!has_worse_sum && now.worst_ratio < kNotablyMore * old.worst_ratio) return;
  const code::AccessKind& kind = now.worst->kind;
  constexpr std::array<std::string_view, 4> kUnits = {"sectors", "wavefronts", "reads", "sectors"};
  constexpr std::array<std::string_view, 4> kPlurals = {"loads", "stores", "atomics", "copies"};
  const std::string_view units = kUnits.at(static_cast<std::size_t>(kind.space));
  const std::string all = fmt::format("{} {}", name_of(kind.space),
                                      kPlurals.at(static_cast<std::size_t>(kind.operation)));
  const double before = has_worse_sum ? old.ratio() : old.worst_ratio;
  const double after = has_worse_sum ? now.ratio() : now.worst_ratio;
  std::string text =
      has_worse_sum && is_same_line && old.ideal == now.ideal
          ? fmt::format("{} take {:g} {}, up from {:g}", all, std::round(now.cost * 10) / 10, units,
                        std::round(old.cost * 10) / 10)
          : fmt::format("{}{} take {:.3g} times their ideal {}, up from {:.3g}",
                        has_worse_sum ? "" : "the worst ", all, after, units, before);
  if (now.worst->doubt == code::Doubt::kStride) text += ", if their stride is large";
  if (flow.traffic().is_block_assumed) text += " (the block's shape is assumed; --block gives it)";
  setbacks.push_back({.kind = "access",
                      .text = std::move(text),
                      .offset = flow.code().instructions[now.worst->index].offset,
                      .old = before,
                      .now = after});
}

// An edit moves lines. Then those with the same figures are taken to be unchanged, and the rest are
// paired in order. If their number changed too, only a new worst counts.
void compare_families(AccessSums old, AccessSums now, code::Flow& flow,
                      std::vector<Setback>& setbacks) {
  if (old.empty()) return;
  const AccessSums all_old = old;
  const auto number_of = [](const AccessSum& sum) { return sum.line.line; };
  if (!std::ranges::equal(old, now, {}, number_of, number_of)) {
    AccessSums changed;
    for (const AccessSum& sum : now) {
      const auto same = std::ranges::find(old, sum.figures(), &AccessSum::figures);
      if (same == old.end()) {
        changed.push_back(sum);
      } else {
        old.erase(same);
      }
    }
    now = std::move(changed);
  }
  const bool is_paired = old.size() == now.size();
  const AccessSums& rivals = old.empty() ? all_old : old;
  AccessSum worst = *std::ranges::max_element(rivals, {}, &AccessSum::ratio);
  for (const AccessSum& rival : rivals) {
    worst.worst_ratio = std::max(worst.worst_ratio, rival.worst_ratio);
    if (!old.empty()) worst.unknown = std::max(worst.unknown, rival.unknown);
  }
  for (std::size_t at = 0; at < now.size(); ++at)
    compare_sums(is_paired ? old[at] : worst, now[at], is_paired, flow, setbacks);
}

// Rounds that move other amounts, or do other arithmetic, were unrolled differently.
bool do_the_same_work(const LoopSummary& old, const LoopSummary& now) {
  if (old.global_bytes != now.global_bytes || old.shared_bytes != now.shared_bytes) return false;
  return old.global_bytes + old.shared_bytes > 0 || old.mix.front() == now.mix.front();
}

void compare_loops(const std::vector<LoopSummary>& old, const std::vector<LoopSummary>& now,
                   std::vector<Setback>& setbacks) {
  const bool is_paired = std::ranges::equal(old, now, {}, &LoopSummary::depth, &LoopSummary::depth);
  const bool spilled_before =
      std::ranges::any_of(old, [](const LoopSummary& loop) { return loop.spills > 0; });
  for (std::size_t at = 0; at < now.size(); ++at) {
    const LoopSummary& loop = now[at];
    const auto add = [&](std::string text, double before, double after) {
      setbacks.push_back({"loop", std::move(text), loop.offset, {}, 0, before, after});
    };
    const bool is_comparable = is_paired && do_the_same_work(old[at], loop);
    const std::uint32_t spills_before = is_comparable ? old[at].spills : 0;
    if (loop.spills > spills_before && (is_comparable || !spilled_before)) {
      add(fmt::format("a loop has {}, up from {}", base::counted(loop.spills, "spill"),
                      spills_before),
          spills_before, loop.spills);
    } else if (is_comparable && loop.cycles >= kNotablyMore * old[at].cycles) {
      add(fmt::format(
              "a round of a loop takes about {:.0f} cycles, up from {:.0f}; its limit is {}",
              loop.cycles, old[at].cycles, loop.limit),
          old[at].cycles, loop.cycles);
    }
  }
}

}  // namespace

void add_setbacks(FunctionDiff& entry, const ComparedCode& old, const ComparedCode& now,
                  std::optional<binary::Shape> block) {
  if (now.code.arch.isa != binary::Isa::kSass) return;
  code::Flow before(old.code, block);
  code::Flow after(now.code, block);
  const binary::SourceMap none;
  const bool has_lines = !old.source.empty() && !now.source.empty();
  AccessFamilies families = families_in(before, has_lines ? old.source : none);
  std::vector<Setback> found;
  for (auto& [kind, sums] : families_in(after, has_lines ? now.source : none))
    compare_families(std::move(families[kind]), std::move(sums), after, found);
  compare_loops(summarise_loops(*entry.old, before, {}), summarise_loops(*entry.now, after, {}),
                found);
  std::set<std::pair<std::string, SourceLine>> seen;
  for (Setback& setback : found) {
    const SourceLine line = own_line_at(now.source, setback.offset);
    if (!seen.emplace(setback.text, line).second) continue;
    setback.file = line.file;
    setback.line = line.line;
    entry.setbacks.push_back(std::move(setback));
  }
}

}  // namespace assay::analysis
