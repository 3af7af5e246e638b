#include "match/sass/access_costs.hpp"

#include "match/access_waste.hpp"

namespace assay::match {
namespace {

// `unlisted` are the opcodes that can waste in this space, but whose addresses are not followed.
Facts waste_in(code::Space space, std::string_view parameter, std::string_view unlisted,
               const Subject& subject) {
  const code::Waste waste = base::has_item(unlisted, subject.statement.opcode)
                                ? code::Waste::kMaybe
                                : waste_of(subject.flow, subject.index, space).waste;
  if (waste == code::Waste::kMaybe) return Facts().set(parameter, "", "true/false");
  return Facts().flag(parameter, waste == code::Waste::kYes);
}

}  // namespace

Facts conflicts_of(const Subject& subject) {
  return waste_in(code::Space::kShared, "conflicts", "STAS REDAS", subject);
}

Facts uncoalesced_of(const Subject& subject) {
  return waste_in(code::Space::kGlobal, "uncoalesced",
                  "LDGMC TEX TLD TLD4 TXD SULD SUST SUATOM SURED", subject);
}

Facts divergent_of(const Subject& subject) {
  return waste_in(code::Space::kConstant, "divergent", "", subject);
}

}  // namespace assay::match
