// Defines registers, their classes, and sets of registers.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "binary/architecture.hpp"

namespace assay::code {

enum class RegisterClass : std::uint8_t {
  kGeneral,
  kPredicate,
  kUniform,
  kUniformPredicate,
  // The rest are AMD's.
  kVector,
  kAccumulator,
  kScalar,
  kState,  // registers with names, in the order of kStateRegisters
};

constexpr auto kStateRegisters =
    std::to_array<std::string_view>({"vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0", "scc"});

struct RegisterFile {
  RegisterClass kind;
  std::string_view prefix;
  std::size_t first_slot;
  std::size_t size;
};

// Every register has a slot, so that one bit set can hold all the classes of an instruction set.
constexpr std::array<RegisterFile, 8> kRegisterFiles = {{
    {RegisterClass::kGeneral, "R", 0, 255},
    {RegisterClass::kPredicate, "P", 255, 7},
    {RegisterClass::kUniform, "UR", 262, 115},
    {RegisterClass::kUniformPredicate, "UP", 377, 7},
    {RegisterClass::kVector, "v", 0, 256},
    {RegisterClass::kAccumulator, "a", 256, 256},
    {RegisterClass::kScalar, "s", 512, 106},
    {RegisterClass::kState, "state", 618, kStateRegisters.size()},
}};
constexpr std::size_t kSlotCount = 640;
using RegisterSet = std::bitset<kSlotCount>;

// Returns the four classes of an instruction set. The first holds a thread's own values.
constexpr std::span<const RegisterFile, 4> register_files_of(binary::Isa isa) {
  return isa == binary::Isa::kAmd ? std::span(kRegisterFiles).last<4>()
                                  : std::span(kRegisterFiles).first<4>();
}

struct Register {
  static constexpr std::uint8_t kConstant = 255;  // RZ, URZ, PT or UPT

  RegisterClass kind = RegisterClass::kGeneral;
  std::uint8_t index = kConstant;
  std::string_view spelling = {};  // only of a register that has a name and no slot, such as %r12

  static Register named(std::string_view name, bool is_predicate) {
    return {is_predicate ? RegisterClass::kPredicate : RegisterClass::kGeneral, 0, name};
  }
  static std::optional<Register> parse(std::string_view name, binary::Isa isa = binary::Isa::kSass);
  static Register in_slot(std::size_t slot, binary::Isa isa = binary::Isa::kSass);

  [[nodiscard]] const RegisterFile& file() const {
    return kRegisterFiles[static_cast<std::size_t>(kind)];
  }
  [[nodiscard]] bool is_amd() const { return kind >= RegisterClass::kVector; }
  [[nodiscard]] bool is_constant() const { return index == kConstant && !is_amd(); }
  [[nodiscard]] bool is_predicate() const {
    return kind == RegisterClass::kPredicate || kind == RegisterClass::kUniformPredicate;
  }
  [[nodiscard]] std::size_t slot() const { return file().first_slot + index; }
  [[nodiscard]] std::string name() const;

  friend auto operator<=>(const Register&, const Register&) = default;
};

// Returns how many registers of one class the set holds.
std::size_t count_in(const RegisterSet& set, const RegisterFile& file);

// Calls visit(slot) for each member, in order.
template <class Visit>
void for_each_slot(const RegisterSet& set, const Visit& visit) {
  for (std::size_t slot = set._Find_first(); slot < kSlotCount; slot = set._Find_next(slot)) {
    visit(slot);
  }
}

}  // namespace assay::code
