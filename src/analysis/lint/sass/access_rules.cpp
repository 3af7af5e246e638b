// The rules about the addresses of a warp: uncoalesced and narrow accesses, bank conflicts, and
// divergent reads of constant memory. Each stays silent about waste that is small beside the rest.
#include <bit>
#include <cmath>
#include <set>

#include "analysis/lint/sass/bank_mends.hpp"
#include "analysis/lint/sass/rules.hpp"
#include "sass/lanes/costs.hpp"

namespace assay::analysis {

using binary::Function;
using code::Doubt;
using code::Flow;
using code::Index;
using code::Space;
using code::WarpAccess;
using sass::lanes::is_wasteful;

namespace {

// An SM moves about two sectors in a cycle, or serves one wavefront.
constexpr double kCyclesOfASector = 0.5;

struct Suspect {
  const WarpAccess* access = nullptr;
  double cycles = 0;  // that are lost each time
};

double runs_of(Flow& flow, Index index) {
  return likely_runs(flow.shared_loop_depth(index, index));
}

// Returns the sectors or wavefronts of all the accesses to a space. An unknown one counts as ideal.
double units_moved(Flow& flow, Space space, double unit_bytes) {
  double units = 0;
  for (const WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.space != space || access.doubt == Doubt::kNotReached) continue;
    const double dense = std::max(access.kind.bytes * code::kLanes / unit_bytes, 1.0);
    units += (access.usual ? access.usual->cost : dense) * runs_of(flow, access.index);
  }
  return units;
}

// An address that data picks may differ in every lane. A dense access has nothing to grow from.
std::uint64_t wasteful_units(const WarpAccess& access) {
  if (!access.usual) return code::kLanes;
  if (!is_wasteful(access.kind.space, access.usual->cost, access.usual->ideal)) return 0;
  return access.parameters.empty() ? access.most.cost : std::lround(access.usual->cost);
}

// Advises on the larger suspects, if together they lose enough of `cycles` and of the whole time.
template <class Advise>
Cost cost_if_notable(Flow& flow, const std::vector<Suspect>& suspects, double cycles, Cost cost,
                     const Advise& advise) {
  constexpr double kShareOfItsKind = 0.1;
  constexpr double kShareOfIssuing = 0.02;
  constexpr double kShareOfTheWorst = 0.05;
  // Loops may be short, so an access that takes several times its ideal gets the benefit of the
  // doubt.
  constexpr double kSevereRatio = 4;
  constexpr double kBenefit = 8;
  const auto loss_of = [&](const Suspect& suspect) {
    return suspect.cycles * runs_of(flow, suspect.access->index);
  };
  double loss = 0;
  for (const Suspect& suspect : suspects) {
    const auto& usual = suspect.access->usual;
    loss += loss_of(suspect) * (usual && usual->cost >= kSevereRatio * usual->ideal ? kBenefit : 1);
  }
  if (loss == 0 || loss < kShareOfItsKind * cycles ||
      loss < kShareOfIssuing * cycles_of_issuing(flow)) {
    return {};
  }
  const Suspect& worst = *std::ranges::max_element(suspects, {}, loss_of);
  for (const Suspect& suspect : suspects) {
    if (loss_of(suspect) < kShareOfTheWorst * loss_of(worst)) continue;
    cost.places.push_back(suspect.access->index);
    cost.units += wasteful_units(*suspect.access);
    cost.advice_by_place[suspect.access->index] = {advise(*suspect.access), suspect.cycles};
  }
  cost.advice = cost.advice_by_place.at(worst.access->index).text;
  return cost;
}

// Returns the usual cost of an access that is known to be wasteful, or is so for most parameters.
const code::UsualCost* usual_waste(const WarpAccess& access) {
  if (!access.usual || !is_wasteful(access.kind.space, access.usual->cost, access.usual->ideal))
    return nullptr;
  // Where several parameters make a stride, as in a convolution, some are likely to be small.
  const bool is_row_length = access.doubt == Doubt::kStride && access.parameters.size() == 1 &&
                             access.kind.space == Space::kGlobal;
  const bool is_sure = access.waste == code::Waste::kYes || access.doubt == Doubt::kVaries;
  return is_sure || is_row_length ? &*access.usual : nullptr;
}

// Returns the distance that most lanes keep from the lane before them.
std::optional<std::int64_t> stride_of(const code::Footprint& footprint) {
  std::map<std::int64_t, int> distances;
  for (int lane = 1; lane < code::kLanes; ++lane) {
    if ((footprint.lanes >> (lane - 1) & 3) != 3) continue;
    ++distances[static_cast<std::int32_t>(footprint.addresses[lane] -
                                          footprint.addresses[lane - 1])];
  }
  for (const auto& [distance, count] : distances) {
    if (2 * count > std::popcount(footprint.lanes)) return std::abs(distance);
  }
  return std::nullopt;
}

// Whether accesses like this one together take all the bytes from one thread's to the next's.
bool has_companions(const code::Traffic& traffic, const WarpAccess& access,
                    const code::Footprint& footprint, std::int64_t stride) {
  std::set<std::int64_t> pieces;
  for (const WarpAccess& other : traffic.accesses) {
    if (!other.usual || other.base != access.base || other.kind.space != access.kind.space ||
        other.kind.operation != access.kind.operation || other.kind.bytes != access.kind.bytes) {
      continue;
    }
    const auto gap =
        static_cast<std::int32_t>(other.usual->worst.addresses[0] - footprint.addresses[0]);
    if (std::abs(gap) < stride && stride_of(other.usual->worst) == stride) pieces.insert(gap);
  }
  return std::ssize(pieces) * access.kind.bytes >= stride;
}

std::string cost_text(const WarpAccess& access, const code::UsualCost& usual,
                      std::string_view units) {
  constexpr std::array<std::string_view, 4> kOperations = {"load", "store", "atomic", "copy"};
  const bool has_range = access.least != access.most && access.doubt != Doubt::kStride;
  return fmt::format("a warp's {} takes {} {} where {} would do",
                     kOperations.at(static_cast<std::size_t>(access.kind.operation)),
                     has_range ? fmt::format("up to {}", access.most.cost)
                               : fmt::format("{}", std::lround(usual.cost)),
                     units, has_range ? access.most.ideal : std::lround(usual.ideal));
}

std::string coalescing_advice(Flow& flow, const WarpAccess& access, const code::UsualCost& usual) {
  constexpr std::int64_t kWidest = 16;
  constexpr std::int64_t kLargestStructure = 96;
  constexpr std::string_view kTranspose =
      "let threadIdx.x run along the contiguous dimension, or pass the data through a tile in "
      "shared memory";
  const std::string cost = cost_text(access, usual, "sectors");
  if (access.doubt == Doubt::kStride) {
    return fmt::format("the stride between threads comes from {}, and if that is large, {}; {}",
                       parameters_text(flow.code(), access.parameters), cost, kTranspose);
  }
  const std::optional<std::int64_t> stride = stride_of(usual.worst);
  if (!stride || *stride <= access.kind.bytes)
    return fmt::format("{}, because its threads are scattered; {}", cost, kTranspose);
  std::string mend(kTranspose);
  if (*stride <= kLargestStructure) {
    const std::int64_t vector = std::min(*stride & -*stride, kWidest);
    mend =
        "keep each field in an array of its own, or give neighbouring threads neighbouring "
        "elements";
    if (vector > access.kind.bytes && access.kind.operation != code::Operation::kAtomic &&
        has_companions(flow.traffic(), access, usual.worst, *stride)) {
      mend = fmt::format(
          "each thread takes all of its {} bytes, so move {} at once with an "
          "aligned vector type, or {}",
          *stride, vector, mend);
    }
  }
  return fmt::format("{}, because threads are {} bytes apart; {}", cost, *stride, mend);
}

bool is_dense(const WarpAccess& access) {
  return access.usual && access.usual->worst.lanes == ~0U &&
         stride_of(access.usual->worst) == access.kind.bytes;
}

// Atomics on one address wait for each other too, but no layout mends that.
code::AccessKind without_contention(code::AccessKind kind) {
  kind.serialises_equal_addresses = false;
  return kind;
}

}  // namespace

Cost find_uncoalesced_accesses(const Function& /*function*/, Flow& flow) {
  // An access by under half of a warp's threads is an aside. A small block has a small warp.
  const binary::Shape& block = flow.traffic().blocks.front();
  const int fewest_lanes =
      std::min(static_cast<int>(block[0] * block[1] * block[2]), code::kLanes) / 2;
  // In a[row * width + column] the width is large. In x[i * increment] the stride is mostly 1, at
  // least in a kernel that offers one for every array, as those of BLAS do.
  const bool has_plain_array =
      std::ranges::any_of(flow.traffic().accesses, [](const WarpAccess& access) {
        return access.kind.space == Space::kGlobal && access.cost() && is_dense(access);
      });
  std::vector<Suspect> suspects;
  for (const WarpAccess& access : flow.traffic().accesses) {
    const code::UsualCost* usual = usual_waste(access);
    if (access.doubt == Doubt::kStride && !access.has_unscaled_index && !has_plain_array) continue;
    if (access.kind.space == Space::kGlobal && usual != nullptr &&
        std::popcount(usual->worst.lanes) >= fewest_lanes) {
      suspects.push_back({&access, (usual->cost - usual->ideal) * kCyclesOfASector});
    }
  }
  return cost_if_notable(
      flow, suspects,
      units_moved(flow, Space::kGlobal, sass::lanes::kSectorBytes) * kCyclesOfASector,
      {{}, "uncoalesced access", "uncoalesced accesses"}, [&](const WarpAccess& access) {
        return coalescing_advice(flow, access, *usual_waste(access));
      });
}

// An array that is also accessed more widely has its narrow accesses only at the edges.
Cost find_narrow_accesses(const Function& /*function*/, Flow& flow) {
  constexpr double kShareOfAccesses = 0.6;
  constexpr double kMostCyclesForEach = 8;
  std::set<std::uint64_t> wide_bases;
  double requests = 0;
  for (const WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.space != Space::kGlobal) continue;
    if (access.kind.bytes >= 4) wide_bases.insert(access.base);
    requests += runs_of(flow, access.index);
  }
  std::vector<Suspect> suspects;
  double narrow = 0;
  for (const WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.space != Space::kGlobal || access.kind.bytes > 2 || !is_dense(access) ||
        access.kind.operation == code::Operation::kAtomic || wide_bases.contains(access.base)) {
      continue;
    }
    suspects.push_back({&access, 1});
    narrow += runs_of(flow, access.index);
  }
  if (narrow < kShareOfAccesses * requests || cycles_of_issuing(flow) > kMostCyclesForEach * narrow)
    return {};
  return cost_if_notable(
      flow, suspects, 0, {{}, "narrow access", "narrow accesses"}, [](const WarpAccess& access) {
        return fmt::format(
            "each thread moves only {}, so a warp's request is {} bytes and too few are in flight "
            "to use the memory's bandwidth; let each thread move 16 bytes at once, as a uint4",
            base::counted(access.kind.bytes, "byte"), access.kind.bytes * code::kLanes);
      });
}

Cost find_bank_conflicts(const Function& /*function*/, Flow& flow) {
  std::set<std::int64_t> strides;
  for (const WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.space == Space::kShared && access.usual)
      strides.insert(stride_of(access.usual->worst).value_or(0));
  }
  std::vector<Suspect> suspects;
  for (const WarpAccess& access : flow.traffic().accesses) {
    const code::UsualCost* usual = usual_waste(access);
    if (access.kind.space != Space::kShared || usual == nullptr) continue;
    const code::WarpCost worst =
        sass::lanes::cost_of(without_contention(access.kind), usual->worst);
    if (worst.cost > worst.ideal)
      suspects.push_back({&access, std::min<double>(usual->cost - usual->ideal, worst.cost)});
  }
  return cost_if_notable(
      flow, suspects, units_moved(flow, Space::kShared, sass::lanes::kWavefrontBytes),
      {{}, "access with bank conflicts", "accesses with bank conflicts"},
      [&](const WarpAccess& access) {
        const code::UsualCost& usual = *usual_waste(access);
        return cost_text(access, usual, "wavefronts") +
               mend_for_conflict(without_contention(access.kind), usual.worst, strides);
      });
}

// Only bank 3 holds the program's own __constant__ data. The compiler's tables are in others.
Cost find_divergent_constants(const Function& /*function*/, Flow& flow) {
  constexpr int kFewestReads = 4;
  constexpr double kLikelyReads = 8;
  std::vector<Suspect> suspects;
  for (const WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.space != Space::kConstant) continue;
    const std::string_view text = flow.code().instructions[access.index].text;
    const code::UsualCost* usual = usual_waste(access);
    if (usual != nullptr && usual->cost >= kFewestReads) {
      suspects.push_back({&access, usual->cost - 1});
    } else if (access.doubt == Doubt::kData && access.most.cost == 0 &&
               base::contains(text, "c[0x3]")) {
      suspects.push_back({&access, kLikelyReads});
    }
  }
  return cost_if_notable(
      flow, suspects, 0,
      {{}, "divergent read of constant memory", "divergent reads of constant memory"},
      [](const WarpAccess& access) {
        return fmt::format(
            "{}, and constant memory serves one at a time; keep the table in shared memory, or "
            "read it from global memory through a const __restrict__ pointer",
            access.most.cost > 0 ? fmt::format("a warp reads {}{} addresses",
                                               access.cost() ? "" : "up to ", access.most.cost)
                                 : "each thread's own data picks the address");
      });
}

}  // namespace assay::analysis
