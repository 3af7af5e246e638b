// The rule about products of matrices that use no tensor core.
#include <set>

#include "analysis/lint/sass/rules.hpp"
#include "code/traffic.hpp"

namespace assay::analysis {

using code::Flow;
using code::Index;

namespace {

// Single precision is left alone: a tensor core would round it, so that is the author's choice.
struct HalfInputs {
  std::set<const code::WarpAccess*> loads;  // that feed one multiply-add
  bool is_half = false;
};

bool widens_a_half(const code::Statement& statement) {
  constexpr std::int64_t kUpperHalf = 0x10000;
  const auto has_literal = [&](std::int64_t value) {
    return std::ranges::any_of(statement.operands, [&](const code::Operand& operand) {
      return operand.kind == code::OperandKind::kInteger && operand.integer == value;
    });
  };
  if (statement.opcode == "HADD2") return statement.has("F32");
  return statement.opcode == "PRMT" || (statement.opcode == "IMAD" && has_literal(kUpperHalf)) ||
         (statement.opcode == "SHF" && has_literal(16)) ||
         (statement.opcode == "LOP3" && has_literal(0xffff0000));
}

void follow_to_products(Flow& flow, const code::WarpAccess& load, Index from, int steps,
                        std::map<Index, HalfInputs>& products) {
  constexpr int kMostSteps = 2;
  for (const code::Reader& reader : flow.readers(from)) {
    const code::Statement use = flow.code().parse(reader.index);
    if (base::has_item("FFMA HFMA2 HMUL2", use.opcode)) {
      HalfInputs& inputs = products[reader.index];
      inputs.loads.insert(&load);
      inputs.is_half = inputs.is_half || steps > 0 || use.opcode != "FFMA";
    } else if (steps < kMostSteps && widens_a_half(use)) {
      follow_to_products(flow, load, reader.index, steps + 1, products);
    }
  }
}

// In a product of matrices, threads share the elements that they read.
bool is_shared_by_lanes(const code::WarpAccess* load) {
  if (!load->usual) return false;
  const code::LaneWords& addresses = load->usual->worst.addresses;
  return 2 * std::set(addresses.begin(), addresses.end()).size() <= addresses.size();
}

}  // namespace

// Both factors must depend on where the thread is, which the vector of a matrix-vector product and
// the weights of a filter do not.
Cost find_products_without_tensor_cores(const binary::Function& /*function*/, Flow& flow) {
  const auto has_opcode = [&](const auto& test) {
    return std::ranges::any_of(flow.code().instructions, test, &code::Instruction::opcode);
  };
  if (has_opcode([](std::string_view opcode) { return opcode.ends_with("MMA"); }) ||
      !has_opcode(
          [](std::string_view opcode) { return base::has_item("FFMA HFMA2 HMUL2", opcode); })) {
    return {};
  }
  std::map<Index, HalfInputs> products;
  for (const code::WarpAccess& access : flow.traffic().accesses) {
    if (access.kind.operation == code::Operation::kLoad && access.follows_indices &&
        flow.shared_loop_depth(access.index, access.index) > 0) {
      follow_to_products(flow, access, access.index, 0, products);
    }
  }
  Places places;
  for (const auto& [index, inputs] : products) {
    if (inputs.is_half && inputs.loads.size() >= 2 &&
        std::ranges::any_of(inputs.loads, is_shared_by_lanes)) {
      places.push_back(index);
    }
  }
  return {
      std::move(places), "multiply-add of a matrix product on 16-bit floats",
      "multiply-adds of a matrix product on 16-bit floats",
      "tensor cores do this many times faster; call cuBLAS or CUTLASS, or use wmma or mma.sync"};
}

}  // namespace assay::analysis
