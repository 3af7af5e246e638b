#include "binary/fingerprint.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "binary/names.hpp"

namespace assay::binary {
namespace {

constexpr int kParameterBank = 0;
constexpr int kUserBank = 3;
constexpr std::size_t kWordSize = 4;

// Numbered names such as $str$2 or __unnamed_1 shift when any other string is added, so the content
// stands for them.
std::string identity_of(const Elf& cubin, const Symbol& symbol) {
  const bool is_numbered = symbol.name.starts_with("$str") || symbol.name.starts_with("__unnamed_");
  if (!is_numbered || symbol.section == SHN_UNDEF || symbol.section >= cubin.sections().size()) {
    return stable_name(symbol.name);
  }
  const base::Bytes data = cubin.section(symbol.section).data;
  return base::fits(data, symbol.value, symbol.size)
             ? fmt::format("text {:x}", base::hash(data.substr(symbol.value, symbol.size)))
             : std::string(symbol.name);
}

std::vector<std::string> words_of(const Elf& cubin, const Section& bank,
                                  const std::vector<Relocation>& fixes,
                                  const std::vector<Symbol>& symbols) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < bank.data.size(); at += kWordSize)
    words.emplace_back(bank.data.substr(at, kWordSize));
  for (const Relocation& fix : fixes) {
    if (fix.offset / kWordSize >= words.size() || fix.symbol >= symbols.size()) continue;
    words[fix.offset / kWordSize] +=
        fmt::format("{}:{}+{}", fix.type, identity_of(cubin, symbols[fix.symbol]), fix.addend);
  }
  return words;
}

}  // namespace

Fingerprinter::Fingerprinter(const Elf& cubin) : cubin_(cubin) {
  std::map<std::size_t, std::vector<Relocation>> fixes;
  for (const Section& section : cubin.sections()) {
    if (base::contains(section.name, ".nv.constant")) {
      std::ranges::copy(relocations(section), std::back_inserter(fixes[section.info]));
    }
  }
  const std::vector<Symbol> symbols = cubin.symbols();
  for (std::size_t index = 0; index < cubin.sections().size(); ++index) {
    const Section& section = cubin.section(index);
    std::string_view name = section.name;
    if (!base::consume(name, ".nv.constant")) continue;
    const int bank =
        static_cast<int>(base::parse_integer(base::take_until(name, '.')).value_or(kUserBank));
    if (bank == kParameterBank || bank == kUserBank) continue;
    std::vector<std::string> words = words_of(cubin, section, fixes[index], symbols);
    if (name.empty()) {
      (*shared_banks_)[bank] = std::move(words);
      continue;
    }
    std::string& own = own_constants_[section.info];
    own += fmt::format("bank {}:", bank);
    for (const std::string& word : words) own += word;
  }
}

Fingerprint Fingerprinter::of(const Function& function) const {
  const auto own = own_constants_.find(function.index);
  Fingerprint print = {base::digest(cubin_.section(function.index).data),
                       base::digest(own == own_constants_.end() ? "" : own->second),
                       function.references, shared_banks_};
  for (Reference& reference : print.references) reference.symbol = stable_name(reference.symbol);
  return print;
}

}  // namespace assay::binary
