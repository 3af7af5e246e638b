#include "collector/torch/abi.hpp"

#include "collector/libraries.hpp"

namespace assay::collector::torch {
namespace {

// These are offsets in at::RecordFunction. Before the C++11 ABI, the name ahead of the sequence
// number was smaller.
constexpr Address kThread = 88;
constexpr Address kScope = 96;
constexpr Address kSequence = 200;
constexpr Address kOldSequence = 176;

// These count from the sequence number. Version 2.4 put a map of keywords after the inputs.
constexpr Address kInputs = 8;
constexpr Address kInputCount = 16;
constexpr Address kAfterInputs = 24;
constexpr Address kMapBytes = 56;
constexpr Address kVectorBytes = 24;

constexpr Address kValueBytes = 16;  // of a c10::IValue, which starts with its payload

enum Scope : std::uint8_t { kFunction = 0, kBackwardFunction = 1, kUserScope = 7, kScopes = 10 };

template <class T = Address>
T read(Address address) {
  return *pointer_to<const T>(address);
}

// An empty std::unordered_map has one bucket, which is its own last field.
bool is_empty_map(Address map) { return read(map) == map + kMapBytes - sizeof(Address); }

}  // namespace

// at::RecordFunctionCallback, with room for fields that a later version may add.
struct Abi::Callbacks {
  StartCallback start;
  EndCallback end;
  double probability = 1;
  std::array<bool, kScopes> scopes = {};
  bool needs_inputs = false;
  std::array<bool, 61> room = {};
};

std::optional<Abi> Abi::find(void* library) {
  Abi abi;
  find_symbol(abi.sizes_, "_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb", library);
  find_symbol(abi.types_, "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE",
              library);
  find_symbol(abi.text_, "_ZN5torch8profiler4impl11ivalueToStrB5cxx11ERKN3c106IValueEb", library);
  find_symbol(abi.dispatch_modes_, "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv", library);
  if (find_symbol(abi.add_, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", library) &&
      find_symbol(abi.remove_, "_ZN2at14removeCallbackEm", library) &&
      find_symbol(abi.name_, "_ZNK2at14RecordFunction4nameEv", library) &&
      find_symbol(abi.own_thread_, "_ZN2at14RecordFunction15currentThreadIdEv", library))
    return abi;
  return std::nullopt;
}

std::uint64_t Abi::add_callbacks(StartCallback start, EndCallback end, bool needs_inputs) const {
  Callbacks callbacks = {.start = start, .end = end, .needs_inputs = needs_inputs};
  for (const Scope scope : {kFunction, kBackwardFunction, kUserScope})
    callbacks.scopes.at(scope) = true;
  return add_(callbacks);
}

std::optional<Address> Abi::sequence_field(const RecordFunction* call) const {
  const auto first = reinterpret_cast<Address>(call);
  if (read(first + kThread) != own_thread_()) return std::nullopt;
  return first + (types_ == nullptr ? kOldSequence : kSequence);
}

std::optional<Link> Abi::link_of(const RecordFunction* call) const {
  constexpr int kSequenceBits = 44;
  const auto field = sequence_field(call);
  if (!field) return std::nullopt;
  const auto first = reinterpret_cast<Address>(call);
  const auto sequence = read<std::int64_t>(*field);
  if (sequence < 0) return Link();
  const bool is_backward = read<std::uint8_t>(first + kScope) == kBackwardFunction;
  // Each thread counts its own forward operators.
  const Address after = *field + kAfterInputs;
  const Address thread = is_backward
                             ? read(after + (is_empty_map(after) ? kMapBytes : 0) + kVectorBytes)
                             : read(first + kThread);
  if (sequence >> kSequenceBits != 0 || thread >> (64 - kSequenceBits) != 0) return std::nullopt;
  return Link{thread << kSequenceBits | sequence, is_backward};
}

// Under a dispatch mode, as while torch.compile traces, sizes may be symbols.
void Abi::read_sizes(const RecordFunction* call, Sizes* uninitialised) const {
  const bool is_plain = dispatch_modes_ == nullptr || dispatch_modes_() == 0;
  new (uninitialised) Sizes(is_plain ? sizes_(call, false) : Sizes());
}

std::string Abi::value_of(std::string_view type, Address value, bool has_lists) const {
  if (type == "Bool") return read<bool>(value) ? "True" : "False";
  if (type == "Int") return std::to_string(read<std::int64_t>(value));
  return type == "GenericList" && has_lists && text_ != nullptr ? text_(value, false) : "";
}

// Only the operators whose arithmetic depends on their other arguments keep those. A counter or an
// index among the inputs would make every call a new kind.
std::string Abi::inputs_of(const RecordFunction* call, const Sizes& sizes) const {
  const std::vector<std::string> types = types_(call);
  const auto field = sequence_field(call);
  if (types.size() != sizes.size()) return {};
  const std::string_view name = name_of(call);
  const bool is_convolution =
      name.starts_with("aten::") && name.find("convolution") != std::string_view::npos;
  const bool has_values = (is_convolution || name.find("attention") != std::string_view::npos) &&
                          field && read(*field + kInputCount) == types.size();
  std::string inputs;
  for (std::size_t at = 0; at < types.size(); ++at) {
    inputs.append(types[at]).push_back(0);
    for (const std::int64_t size : sizes[at]) inputs.append(std::to_string(size)).push_back(',');
    if (!sizes[at].empty()) inputs.pop_back();
    if (has_values)
      inputs += value_of(types[at], read(*field + kInputs) + at * kValueBytes, is_convolution);
    inputs.push_back(0);
  }
  return inputs;
}

}  // namespace assay::collector::torch
