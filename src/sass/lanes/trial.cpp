#include "sass/lanes/trial.hpp"

namespace assay::sass::lanes {
namespace {

constexpr int kAddressBank = 4;  // it holds the addresses of __device__ variables
constexpr std::uint32_t kPointerAlignment = 256;

std::uint64_t key_of_word(int bank, std::int64_t offset) {
  return std::uint64_t{1} << 40 | static_cast<std::uint64_t>(bank) << 32 |
         static_cast<std::uint32_t>(offset);
}

std::int64_t usual_parameters_start(int arch) {
  if (arch >= 100) return 0x380;
  return arch >= 90 ? 0x210 : 0x160;
}

}  // namespace

Words::Words(const Code& code)
    : shapes_start(code.arch.number >= 100 ? 0x360 : 0),
      parameters_start(code.launch && code.launch->parameters_start != 0
                           ? code.launch->parameters_start
                           : usual_parameters_start(code.arch.number)),
      code_(code) {}

Origins Words::origin_of(int bank, std::int64_t offset) {
  const auto bit = static_cast<int>(origins_.size()) + kFirstWordBit;
  return origins_.try_emplace({bank, offset}, bit < kOriginBits ? Origins{1} << bit : 0)
      .first->second;
}

Origins Words::bases_in(Origins low_addends, Origins high_addends) const {
  Origins bases = 0;
  for (auto word = origins_.begin(); word != origins_.end() && low_addends != 0; ++word) {
    if ((word->second & low_addends) == 0) continue;
    low_addends &= ~word->second;
    const auto upper = origins_.find({word->first.first, word->first.second + 4});
    if (word->first.second % 8 == 0 && upper != origins_.end() &&
        (upper->second & high_addends) != 0) {
      bases |= word->second;
    }
  }
  return bases;
}

void Words::learn_from(Origins bases) {
  if ((bases & (bases - 1)) == 0) pointers_ |= bases;
}

// The words before the parameters include the generic addresses of shared and local memory.
bool Words::has_global_pointer(Origins bases) const {
  return std::ranges::any_of(origins_, [&](const auto& entry) {
    const auto [bank, offset] = entry.first;
    return (entry.second & bases & pointers_) != 0 &&
           (bank == kAddressBank || (bank == 0 && offset >= parameters_start));
  });
}

std::vector<std::uint32_t> Words::parameters_in(Origins origins) const {
  std::vector<std::uint32_t> offsets;
  for (const auto& [word, origin] : origins_) {
    if (word.first != 0 || word.second < parameters_start || (origin & origins & ~pointers_) == 0)
      continue;
    const auto lower = origins_.find({0, word.second - 4});
    if (lower == origins_.end() || (lower->second & pointers_) == 0)
      offsets.push_back(static_cast<std::uint32_t>(word.second - parameters_start));
  }
  return offsets;
}

bool Words::is_upper_half(std::int64_t offset) const {
  return offset % 8 == 4 && code_.launch &&
         std::ranges::any_of(code_.launch->parameters, [&](const binary::Parameter& parameter) {
           return parameter.size == 8 && parameters_start + parameter.offset + 4 == offset;
         });
}

Trial Trial::numbered(std::uint32_t number, binary::Shape block, std::uint32_t warp) {
  using enum Integers;
  constexpr std::array<Trial, kPlanned> kTrials = {{
      {kRound},
      {kRound, Orders::kComputed, Loops::kLongInner},
      {kZero},
      {kOdd, Orders::kAllLess},
      {kOne},
      {kAny, Orders::kAllGreater},
      {kZero},
      {kOdd, Orders::kAllEqual},
      {kOdd},
      {kAny, Orders::kComputed, Loops::kLongOuter},
      {kRound},
      {kAny, Orders::kRandom},
  }};
  Trial trial = {number % 4 == 1 ? kRound : kAny,
                 number % 4 == 3 ? Orders::kRandom : Orders::kComputed};
  if (number < kPlanned) trial = kTrials.at(number);
  trial.seed = number;
  trial.warp = warp;
  trial.block = block;
  return trial;
}

LaneMask Trial::lanes() const {
  const std::uint32_t threads = block[0] * block[1] * block[2] - warp * kLanes;
  return threads >= kLanes ? kAllLanes : (1U << threads) - 1;
}

std::uint32_t Trial::random(std::uint64_t key) const {
  std::uint64_t mixed = (key + 1) * 0x9e3779b97f4a7c15 + seed * 0xd1b54a32d192ed03;
  mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
  return static_cast<std::uint32_t>((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32);
}

// The samples are modest, since an index that overflows would behave as no real one does.
std::uint32_t Trial::integer(std::uint64_t key) const {
  const std::uint32_t bits = random(key);
  switch (integers) {
    case Integers::kRound:
      return 1024 * (1 + bits % 3);
    case Integers::kZero:
      return 0;
    case Integers::kOne:
      return 1;
    case Integers::kOdd:
      return bits % 2048 | 1;
    case Integers::kAny:
      break;
  }
  return bits % (bits >> 30 == 0 ? 16 : 2048);
}

void Trial::read_special(Special special, Value& value) const {
  const auto axis = static_cast<std::uint32_t>(special) % 3;
  if (special >= Special::kBlockX && special <= Special::kBlockZ) {
    // Small indices pass the bounds checks of small grids, and the first block often has a duty.
    constexpr std::array<std::uint32_t, 12> kIndices = {0, 1, 0, 1, 3, 2, 5, 1, 7, 4, 6, 1001};
    value.lanes.fill(seed < kIndices.size() ? kIndices.at(seed * (1 + 4 * axis) % kIndices.size())
                                            : random(axis) % (seed % 2 == 0 ? 4 : 64));
    value.origins = kFromBlock;
    return;
  }
  value.origins = kFromThread;
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    const std::uint32_t thread = warp * kLanes + lane;
    const std::uint32_t own = 1U << lane;
    const std::array<std::uint32_t, 12> words = {thread % block[0],
                                                 thread / block[0] % block[1],
                                                 thread / block[0] / block[1],
                                                 0,
                                                 0,
                                                 0,
                                                 lane,
                                                 own,
                                                 own - 1,
                                                 own | (own - 1),
                                                 ~(own | (own - 1)),
                                                 ~(own - 1)};
    value.lanes[lane] = words.at(static_cast<std::size_t>(special));
  }
}

void Trial::read_constant(Words& words, int bank, std::int64_t offset, Value& value) const {
  const std::uint64_t key = key_of_word(bank, offset);
  const std::int64_t shape_word = bank == 0 ? (offset - words.shapes_start) / 4 : -1;
  if (offset >= words.shapes_start && shape_word >= 0 && shape_word < 3) {
    value.lanes.fill(block.at(shape_word));
    words.was_block_size_read.at(shape_word) = true;
    return;
  }
  value.sampled = kAllLanes;
  if (shape_word >= 3 && shape_word < 6) {
    value.lanes.fill(std::max(integer(key), 1U));
    value.origins = kFromBlock;
    return;
  }
  value.origins = value.addends = words.origin_of(bank, offset);
  if (bank != 0 && bank != kAddressBank) value.origins |= kFromData;
  if ((value.addends & words.pointers()) != 0 || (bank == kAddressBank && offset % 8 == 0)) {
    value.lanes.fill(Trial().random(key) % (1U << 22) * kPointerAlignment);
  } else if (bank != 0 || !words.is_upper_half(offset)) {
    value.lanes.fill(integer(key));
  }
}

}  // namespace assay::sass::lanes
