#include "binary/cubin.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "binary/attributes.hpp"
#include "binary/dynamic_stack.hpp"
#include "binary/toolchain.hpp"

namespace assay::binary {
namespace {

constexpr std::uint8_t kEntryPoint = 0x10;  // in st_other
constexpr std::uint32_t kUnknownStack = 0xffffffff;

class CubinReader {
 public:
  explicit CubinReader(const Elf& cubin) : cubin_(cubin), symbols_(cubin.symbols()) {}

  std::vector<Function> read() && {
    read_code_sections();
    read_symbols();
    for (const Section& section : cubin_.sections()) {
      if (section.name == ".nv.info") {
        read_global_attributes(section);
      } else if (section.name == ".nv.callgraph") {
        read_indirect_calls(section);
      } else if (Function* owner = function_in(section.info)) {
        read_owned_section(section, *owner);
      }
    }
    std::vector<Function> functions;
    functions.reserve(by_section_.size());
    for (auto& [index, function] : by_section_) {
      std::vector<std::string>& callees = function.callees;
      std::ranges::sort(callees);
      callees.erase(std::ranges::unique(callees).begin(), callees.end());
      std::ranges::sort(function.subroutines, {}, &Subroutine::offset);
      std::ranges::stable_sort(function.references, {}, &Reference::offset);
      measure_stack(cubin_.section(index).data, function);
      functions.push_back(std::move(function));
    }
    pass_dynamic_stack_to_callers(functions);
    return functions;
  }

 private:
  Function* function_in(std::uint32_t section) {
    const auto found = by_section_.find(section);
    return found == by_section_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] const Symbol& symbol(std::uint32_t index) const {
    if (index >= symbols_.size()) base::fail("damaged: symbol {} does not exist", index);
    return symbols_[index];
  }

  static Resources& resources_of(Function& function) {
    return function.resources ? *function.resources : function.resources.emplace();
  }

  void read_code_sections() {
    const Toolchain toolchain = toolchain_of(cubin_);
    for (std::uint32_t index = 0; index < cubin_.sections().size(); ++index) {
      const Section& section = cubin_.section(index);
      std::string_view name = section.name;
      if (!base::consume(name, ".text.")) continue;
      Function& function = by_section_[index];
      function.mangled = name;
      function.toolkit = toolchain.toolkit;
      function.virtual_arch = toolchain.virtual_arch;
      function.is_kernel = false;
      function.is_linked = cubin_.header().e_type != ET_REL;
      function.index = index;
      function.code_bytes = section.data.size();
      // Older toolkits keep both counts in the section header; attributes override them.
      resources_of(function).registers = section.info >> 24;
      function.barriers = static_cast<std::uint32_t>(section.flags >> 20 & 0x1f);
    }
  }

  void read_symbols() {
    for (const Symbol& entry : symbols_) {
      Function* function = entry.type == STT_FUNC ? function_in(entry.section) : nullptr;
      if (function == nullptr) continue;
      if ((entry.other & kEntryPoint) != 0) {
        function->is_kernel = true;
        function->mangled = entry.name;
      } else if (entry.value != 0) {
        // A subroutine's symbol is named "$caller$callee".
        function->subroutines.push_back({std::string(entry.name.substr(entry.name.rfind('$') + 1)),
                                         static_cast<std::uint32_t>(entry.value)});
      }
    }
  }

  void read_global_attributes(const Section& section) {
    for (const Attribute& attribute : parse_attributes(section.data)) {
      const AttributeId id = attribute.id;
      if (id != AttributeId::kRegisterCount && id != AttributeId::kFrameSize &&
          id != AttributeId::kMinStackSize) {
        continue;
      }
      const Symbol& subject = symbol(attribute.word(0));
      Function* function = function_in(subject.section);
      if (function == nullptr) continue;
      const std::uint32_t value = attribute.word(1);
      if (id == AttributeId::kFrameSize) {
        function->frame_bytes = std::max<std::uint64_t>(function->frame_bytes, value);
      } else if (subject.value != 0) {
        continue;
      } else if (id == AttributeId::kRegisterCount) {
        resources_of(*function).registers = value;
      } else if (value == kUnknownStack) {
        resources_of(*function).stack_bytes.reset();
      } else {
        resources_of(*function).stack_bytes = value;
      }
    }
  }

  void read_owned_section(const Section& section, Function& function) {
    Resources& resources = resources_of(function);
    std::string_view name = section.name;
    if (name.starts_with(".nv.info.")) {
      function.attributes = section.data;
      const std::vector<Attribute> attributes = parse_attributes(section.data);
      if (const Attribute* barriers = find_attribute(attributes, AttributeId::kBarrierCount)) {
        function.barriers = barriers->word(0);
      }
    } else if (name.starts_with(".nv.shared.")) {
      resources.shared_bytes = section.size;
    } else if (name.starts_with(".nv.local.")) {
      resources.local_bytes = section.size;
    } else if (base::consume(name, ".nv.constant")) {
      if (const auto bank = base::parse_integer(base::take_until(name, '.'))) {
        resources.constant_bytes[static_cast<int>(*bank)] = section.size;
      }
    } else {
      for (const Relocation& relocation : relocations(section))
        read_reference(relocation, function);
    }
  }

  void read_reference(const Relocation& relocation, Function& function) {
    const Symbol& target = symbol(relocation.symbol);
    function.references.push_back({static_cast<std::uint32_t>(relocation.offset), relocation.type,
                                   std::string(target.name), relocation.addend});
    if (target.type == STT_FUNC) add_callee(function, target);
  }

  static void add_callee(Function& function, const Symbol& callee) {
    // A function's reference to itself is a return address, and one to a kernel is a launch.
    if (callee.section != function.index && (callee.other & kEntryPoint) == 0) {
      function.callees.emplace_back(callee.name);
    }
  }

  // The section holds pairs of symbols, in lists that each open with (0, -n). List 1 has direct
  // calls, list 2 the functions whose address is taken and list 3 the indirect callers, both with a
  // prototype.
  void read_indirect_calls(const Section& section) {
    using Pair = std::array<std::int32_t, 2>;
    std::vector<const Symbol*> address_taken;
    std::set<Function*> indirect_callers;
    std::int32_t list = 0;
    for (std::size_t at = 0; at < section.data.size(); at += sizeof(Pair)) {
      const auto [first, second] = base::load<Pair>(section.data, at, section.name);
      if (first == 0) {
        list = second;
        continue;
      }
      const Symbol& subject = symbol(static_cast<std::uint32_t>(first));
      Function* function = function_in(subject.section);
      if (list == -2 && subject.value == 0) address_taken.push_back(&subject);
      if (function == nullptr) continue;
      if (list == -1) add_callee(*function, symbol(static_cast<std::uint32_t>(second)));
      if (list == -1 && first == second) function->calls_itself = true;
      if (list == -3) indirect_callers.insert(function);
    }
    for (Function* caller : indirect_callers) {
      for (const Symbol* callee : address_taken) add_callee(*caller, *callee);
      // Before linking, another object may supply the target.
      if (!caller->is_linked) caller->callees.emplace_back(kUnnamedCallee);
    }
  }

  const Elf& cubin_;
  std::vector<Symbol> symbols_;
  std::map<std::uint32_t, Function> by_section_;
};

}  // namespace

std::vector<Function> functions_of(const Elf& cubin) {
  if (!cubin.is_cubin()) base::fail("damaged: this ELF file is not a cubin");
  return CubinReader(cubin).read();
}

bool is_driver_function(std::string_view callee) {
  return is_driver_service(callee) || base::has_item("__assertfail __profile", callee) ||
         callee.starts_with("__cuda_syscall");
}

bool is_driver_service(std::string_view callee) {
  return base::has_item("vprintf malloc free", callee);
}

}  // namespace assay::binary
