#include "match/sass/access_costs.hpp"

#include "code/traffic.hpp"

namespace assay::match {
namespace {

// `unlisted` are the opcodes that can waste in this space, but whose addresses are not followed.
Facts waste_in(code::Space space, std::string_view parameter, std::string_view unlisted,
               const Subject& subject) {
  const code::Traffic& traffic = subject.flow.traffic();
  const code::WarpAccess* access = traffic.find(subject.index, space);
  const bool is_generic = traffic.find(subject.index, code::Space::kGeneric) != nullptr;
  const bool is_open = access != nullptr ? access->waste == code::Waste::kMaybe
                                         : (is_generic && space != code::Space::kConstant) ||
                                               base::has_item(unlisted, subject.statement.opcode);
  if (is_open) return Facts().set(parameter, "", "true/false");
  return Facts().flag(parameter, access != nullptr && access->waste == code::Waste::kYes);
}

}  // namespace

Facts conflicts_of(const Subject& subject) {
  return waste_in(code::Space::kShared, "conflicts", "STAS REDAS", subject);
}

Facts uncoalesced_of(const Subject& subject) {
  return waste_in(code::Space::kGlobal, "uncoalesced", "LDGMC TEX TLD TLD4 TXD SULD SUST", subject);
}

Facts divergent_of(const Subject& subject) {
  return waste_in(code::Space::kConstant, "divergent", "", subject);
}

}  // namespace assay::match
