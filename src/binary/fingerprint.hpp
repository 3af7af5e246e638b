// Tells, without disassembly, that two functions have the same code and the same constants.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash.hpp"
#include "binary/elf.hpp"
#include "binary/function.hpp"

namespace assay::binary {

// The constant banks that a whole cubin shares: for each, a description of every 4-byte word.
using SharedBanks = std::map<int, std::vector<std::string>>;

struct Fingerprint {
  base::Digest code;
  base::Digest own_constants;         // literals and jump tables
  std::vector<Reference> references;  // with stable names
  std::shared_ptr<const SharedBanks> shared_banks;
};

class Fingerprinter {
 public:
  // `cubin` must outlive this object.
  explicit Fingerprinter(const Elf& cubin);

  [[nodiscard]] Fingerprint of(const Function& function) const;

 private:
  const Elf& cubin_;
  std::unordered_map<std::string_view, Symbol> symbols_by_name_;
  std::map<std::size_t, std::string> own_constants_;  // by code section
  std::shared_ptr<SharedBanks> shared_banks_ = std::make_shared<SharedBanks>();
};

}  // namespace assay::binary
