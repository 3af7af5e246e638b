#include "code/registers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace assay::code {

std::optional<Register> Register::parse(std::string_view name, binary::Isa isa) {
  if (isa == binary::Isa::kAmd) {
    if (const auto* state = std::ranges::find(kStateRegisters, name);
        state != kStateRegisters.end())
      return Register{RegisterClass::kState,
                      static_cast<std::uint8_t>(state - kStateRegisters.begin())};
  }
  const auto files = register_files_of(isa);
  const auto file = std::ranges::find_if(files, [&](const RegisterFile& one) {
    return one.kind != RegisterClass::kState && name.starts_with(one.prefix);
  });
  if (file == files.end()) return std::nullopt;
  name.remove_prefix(file->prefix.size());
  Register reg = {file->kind};
  if (!reg.is_amd() && name == (reg.is_predicate() ? "T" : "Z")) return reg;
  if (name.empty() || name.size() > 3) return std::nullopt;
  std::size_t index = 0;
  for (const char digit : name) {
    if (!base::is_digit(digit)) return std::nullopt;
    index = index * 10 + static_cast<std::size_t>(digit - '0');
  }
  if (index >= reg.file().size) return std::nullopt;
  reg.index = static_cast<std::uint8_t>(index);
  return reg;
}

Register Register::in_slot(std::size_t slot, binary::Isa isa) {
  Register reg;
  for (const RegisterFile& file : register_files_of(isa)) {
    if (slot >= file.first_slot)
      reg = {file.kind, static_cast<std::uint8_t>(slot - file.first_slot)};
  }
  return reg;
}

std::string Register::name() const {
  if (kind == RegisterClass::kState) return std::string(kStateRegisters.at(index));
  if (!spelling.empty()) return std::string(spelling);
  if (is_constant()) return fmt::format("{}{}", file().prefix, is_predicate() ? 'T' : 'Z');
  return fmt::format("{}{}", file().prefix, index);
}

std::size_t count_in(const RegisterSet& set, const RegisterFile& file) {
  return (set >> file.first_slot << (kSlotCount - file.size)).count();
}

}  // namespace assay::code
