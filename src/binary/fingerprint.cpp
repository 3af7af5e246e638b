#include "binary/fingerprint.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "binary/names.hpp"

namespace assay::binary {
namespace {

constexpr int kParameterBank = 0;
constexpr int kUserBank = 3;
constexpr std::size_t kWordSize = 4;

// Literals and function-local statics are part of the code, so their content counts. Numbered names
// such as $str$2 shift when any other string is added, so there the content alone counts.
std::string identity_of(const Elf& cubin, const Symbol& symbol) {
  std::string name = stable_name(symbol.name);
  const bool is_numbered = name.starts_with("$str") || name.starts_with("__unnamed_");
  const bool is_local = name.starts_with("_ZZ") || name.starts_with("__const");
  if (!(is_numbered || is_local) || symbol.type == STT_FUNC ||
      symbol.section >= cubin.sections().size())
    return name;
  const base::Bytes data = cubin.section(symbol.section).data;
  if (data.empty() || !base::fits(data, symbol.value, symbol.size)) return name;
  return fmt::format("{} {:x}", is_numbered ? "literal" : name,
                     base::hash(data.substr(symbol.value, symbol.size)));
}

// The values of __constant__ variables are data. What counts is which variable a word belongs to.
std::vector<std::string> owners_of(const Elf& cubin, std::size_t bank,
                                   const std::vector<Symbol>& symbols) {
  std::vector<std::string> words(base::round_up(cubin.section(bank).data.size(), kWordSize) /
                                 kWordSize);
  for (const Symbol& symbol : symbols) {
    if (symbol.section != bank || symbol.size == 0 ||
        !base::fits(cubin.section(bank).data, symbol.value, symbol.size))
      continue;
    const std::uint64_t owner = base::hash(identity_of(cubin, symbol), symbol.value);
    for (std::uint64_t word = symbol.value / kWordSize;
         word * kWordSize < symbol.value + symbol.size; ++word) {
      words[word] += base::bytes_of(owner);
    }
  }
  return words;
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
  for (const Symbol& symbol : symbols) symbols_by_name_.emplace(symbol.name, symbol);
  for (std::size_t index = 0; index < cubin.sections().size(); ++index) {
    const Section& section = cubin.section(index);
    std::string_view name = section.name;
    if (!base::consume(name, ".nv.constant")) continue;
    const int bank =
        static_cast<int>(base::parse_integer(base::take_until(name, '.')).value_or(kParameterBank));
    if (bank == kParameterBank) continue;
    std::vector<std::string> words = bank == kUserBank
                                         ? owners_of(cubin, index, symbols)
                                         : words_of(cubin, section, fixes[index], symbols);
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
  for (Reference& reference : print.references)
    reference.symbol = identity_of(cubin_, symbols_by_name_.at(reference.symbol));
  return print;
}

}  // namespace assay::binary
