#include "match/access_waste.hpp"

#include <fmt/format.h>

namespace assay::match {
namespace {

using code::Doubt;
using code::Space;
using code::Waste;

constexpr std::string_view kRestsOnShape =
    "that depends on the block's shape, which was only assumed; give it with a check's key 'block'";

std::string_view reason_for(Doubt doubt) {
  switch (doubt) {
    case Doubt::kData:
      return "its address depends on data";
    case Doubt::kNotFollowed:
      return "its address could not be followed";
    case Doubt::kNotReached:
      return "no warp of this block was seen to run it, but one may, in a late round of a loop or "
             "with other parameters";
    case Doubt::kStride:
      return "its stride depends on a parameter";
    case Doubt::kAlignment:
      return "its addresses depend on a parameter";
    default:
      return "it does on some paths or for some values, which may never occur";
  }
}

WasteVerdict waste_for_shape(const code::Traffic& traffic, code::Index index, Space space) {
  if (const code::WarpAccess* access = traffic.find(index, space))
    return {access->waste, reason_for(access->doubt)};
  const code::WarpAccess* generic = traffic.find(index, Space::kGeneric);
  if (generic == nullptr || space == Space::kConstant) return {};
  return {generic->waste, "its address is generic, and may be in shared or in global memory"};
}

}  // namespace

WasteVerdict waste_of(code::Flow& flow, code::Index index, Space space) {
  const code::Traffic& traffic = flow.traffic();
  const bool is_access =
      traffic.find(index, space) != nullptr || traffic.find(index, Space::kGeneric) != nullptr;
  if (!is_access || traffic.possible_blocks.empty()) return waste_for_shape(traffic, index, space);
  const auto& shapes = code::traffic_of_possible_blocks(flow);
  const WasteVerdict first = waste_for_shape(*shapes.front(), index, space);
  const bool do_all_agree = std::ranges::all_of(shapes, [&](const auto& other) {
    return waste_for_shape(*other, index, space).waste == first.waste;
  });
  return do_all_agree ? first : WasteVerdict{Waste::kMaybe, kRestsOnShape};
}

std::string doubt_about_fact(code::Flow& flow, code::Index index, std::string_view parameter) {
  struct Flag {
    std::string_view name;
    Space space;
    std::string_view claim;
  };
  constexpr auto kFlags = std::to_array<Flag>({{"conflicts", Space::kShared, "has bank conflicts"},
                                               {"uncoalesced", Space::kGlobal, "is uncoalesced"},
                                               {"divergent", Space::kConstant, "is divergent"}});
  const code::Instruction& instruction = flow.code().instructions[index];
  const std::string place = fmt::format("'{}' at {:#x}", instruction.text, instruction.offset);
  const auto* flag = std::ranges::find(kFlags, parameter, &Flag::name);
  if (flag == kFlags.end())
    return fmt::format("the value of '{}' for {} cannot be told from this file", parameter, place);
  const std::string_view why = waste_of(flow, index, flag->space).why_unknown;
  return fmt::format("it is not known whether {} {}: {}", place, flag->claim,
                     why.empty() ? "the addresses of such an instruction are not followed" : why);
}

}  // namespace assay::match
