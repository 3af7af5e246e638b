#include "analysis/diff/setbacks.hpp"

#include <set>

#include "analysis/advise/advise.hpp"

namespace assay::analysis {
namespace {

constexpr double kNotablyMore = 1.2;

// The accesses of one space and operation, by how many times their ideal they cost.
struct AccessFamily {
  std::multimap<double, const code::WarpAccess*, std::greater<>> by_ratio;
  std::size_t unknown = 0;
};

using AccessFamilies = std::map<std::pair<code::Space, code::Operation>, AccessFamily>;

AccessFamilies families_in(code::Flow& flow) {
  AccessFamilies families;
  for (const code::WarpAccess& access : flow.traffic().accesses) {
    AccessFamily& family = families[{access.kind.space, access.kind.operation}];
    if (access.usual && access.doubt != code::Doubt::kData) {
      family.by_ratio.emplace(access.usual->cost / access.usual->ideal, &access);
    } else {
      ++family.unknown;
    }
  }
  return families;
}

Setback access_setback(const code::Code& code, const code::WarpAccess& access, double old,
                       double now) {
  const std::string_view units =
      access.kind.space == code::Space::kGlobal ? "sectors" : "wavefronts";
  return {.kind = "access",
          .text = fmt::format("a {} {} takes {:.3g} times its ideal {}{}, up from {:.3g}",
                              name_of(access.kind.space), name_of(access.kind.operation), now,
                              access.kind.space == code::Space::kConstant ? "reads" : units,
                              access.doubt == code::Doubt::kStride ? " if its stride is large" : "",
                              old),
          .offset = code.instructions[access.index].offset,
          .old = old,
          .now = now};
}

// Scheduling reorders accesses and unrolling multiplies them, so they are compared by rank. Where
// their number changed, only a new worst counts.
void compare_families(AccessFamily old, const AccessFamily& now, const code::Code& code,
                      std::vector<Setback>& setbacks) {
  if (old.by_ratio.empty() || old.unknown > now.unknown) return;
  const bool is_paired = old.by_ratio.size() == now.by_ratio.size();
  std::vector<std::pair<double, const code::WarpAccess*>> changed;
  for (const auto& entry : now.by_ratio) {
    const auto same = old.by_ratio.find(entry.first);
    if (is_paired && same != old.by_ratio.end()) {
      old.by_ratio.erase(same);
    } else {
      changed.emplace_back(entry);
    }
  }
  auto before = old.by_ratio.begin();
  for (const auto& [ratio, access] : changed) {
    if (ratio >= kNotablyMore * before->first)
      setbacks.push_back(access_setback(code, *access, before->first, ratio));
    if (is_paired) ++before;
  }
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

void add_setbacks(FunctionDiff& entry, const code::Code& old, const code::Code& now) {
  if (now.arch.isa != binary::Isa::kSass) return;
  code::Flow before(old);
  code::Flow after(now);
  AccessFamilies families = families_in(before);
  for (const auto& [kind, family] : families_in(after))
    compare_families(std::move(families[kind]), family, now, entry.setbacks);
  compare_loops(summarise_loops(*entry.old, before, {}), summarise_loops(*entry.now, after, {}),
                entry.setbacks);
}

void locate_setbacks(FunctionDiff& entry, const binary::SourceMap& now) {
  std::set<std::pair<std::string, SourceLine>> seen;
  std::vector<Setback> kept;
  for (Setback& setback : entry.setbacks) {
    const SourceLine line = own_line_at(now, setback.offset);
    if (!seen.emplace(setback.text, line).second) continue;
    setback.file = line.file;
    setback.line = line.line;
    kept.push_back(std::move(setback));
  }
  entry.setbacks = std::move(kept);
}

}  // namespace assay::analysis
