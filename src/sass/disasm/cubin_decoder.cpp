#include "sass/disasm/cubin_decoder.hpp"

#include <mutex>

#include "base/text.hpp"
#include "binary/elf.hpp"
#include "sass/disasm/listing.hpp"

namespace assay::sass {
namespace {

using code::FunctionInFile;

// Code is disassembled in waves of this size, which bounds memory whatever the file.
constexpr std::uint64_t kWaveBytes = std::uint64_t{64} << 20;

std::pair<const code::ImageFile*, std::size_t> cubin_of(const FunctionInFile& place) {
  return {place.file, place.function->image};
}

// The size of ptxas's list of spills has 16 bits and wraps round, which drops whole multiples of
// 8,192 marks without a sign.
bool may_lack_spills(const binary::Function& function, const code::Code& code) {
  constexpr std::ptrdiff_t kMarksDropped = 8192;
  if (!code.spills || std::ssize(code.instructions) < kMarksDropped ||
      binary::find_attribute(binary::parse_attributes(function.attributes),
                             binary::AttributeId::kAnnotations) == nullptr)
    return false;
  const auto could_spill = [](const code::Instruction& instruction) {
    return base::has_item("STL LDL STS LDS", instruction.opcode);
  };
  return std::ranges::count_if(code.instructions, could_spill) >=
         std::ssize(*code.spills) + kMarksDropped;
}

// Each cubin is unpacked once for all of its functions that follow each other.
std::vector<std::string> copy_code(std::span<const FunctionInFile> functions) {
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (index == 0 || cubin_of(functions[index]) != cubin_of(functions[index - 1]))
      starts.push_back(index);
  }
  starts.push_back(functions.size());
  std::vector<std::string> copies(functions.size());
  base::parallel_for(starts.size() - 1, [&](std::size_t run) {
    const FunctionInFile& first = functions[starts[run]];
    first.file->with_image(first.function->image, [&](base::Bytes bytes) {
      const binary::Elf cubin(bytes);
      for (std::size_t index = starts[run]; index < starts[run + 1]; ++index)
        copies[index] = cubin.section(functions[index].function->index).data;
    });
  });
  return copies;
}

Code code_in(const std::vector<ListedFunction>& listing, const binary::Function& function) {
  for (const ListedFunction& listed : listing) {
    const bool whole = listed.function.code_bytes == function.code_bytes;
    if (listed.function.mangled == function.mangled && whole) return listed.code;
  }
  base::fail("nvdisasm did not list all of {}", function.mangled);
}

}  // namespace

void CubinDecoder::read(std::span<const FunctionInFile> functions, const base::Progress& progress,
                        const code::CodeVisitor& visit) {
  for (std::size_t begin = 0; begin < functions.size();) {
    std::size_t end = begin;
    for (std::uint64_t bytes = 0; end < functions.size() && bytes < kWaveBytes; ++end)
      bytes += functions[end].function->code_bytes;
    read_wave(functions.subspan(begin, end - begin), progress,
              [&](std::size_t index, const Code& code) { visit(begin + index, code); });
    begin = end;
  }
}

void CubinDecoder::read_wave(std::span<const FunctionInFile> functions,
                             const base::Progress& progress, const code::CodeVisitor& visit) {
  const std::vector<std::string> copies = copy_code(functions);
  std::vector<CodeBytes> bytes(functions.size());
  for (std::size_t index = 0; index < functions.size(); ++index)
    bytes[index] = {functions[index].function->arch, copies[index]};
  base::about(functions.front().file->name(), [&] { disassembler_.decode(bytes, progress); });

  // Where a word cannot be decoded alone, nvdisasm lists the whole cubin, once.
  std::mutex fallback_mutex;
  std::map<std::pair<const code::ImageFile*, std::size_t>, std::vector<ListedFunction>> fallbacks;
  const auto from_whole_cubin = [&](const FunctionInFile& place) {
    const std::scoped_lock lock(fallback_mutex);
    const binary::Function& function = *place.function;
    Code code;
    place.file->with_image(function.image, [&](base::Bytes cubin) {
      std::vector<ListedFunction>& listing = fallbacks[cubin_of(place)];
      if (listing.empty()) listing = parse_listing(disassembler_.tool(function.arch).list(cubin));
      code = code_in(listing, function);
    });
    return code;
  };

  base::parallel_for(functions.size(), progress, "Reading code", [&](std::size_t index) {
    const binary::Function& function = *functions[index].function;
    std::optional<Code> code = bytes[index].to_code();
    if (!code) code = from_whole_cubin(functions[index]);
    code->arch = function.arch;
    code->toolkit = function.toolkit;
    code->subroutines = function.subroutines;
    code->is_kernel = function.is_kernel;
    base::about(functions[index].file->name(), [&] {
      code->jump_tables = binary::jump_tables(function.attributes);
      code->spills = binary::all_spill_offsets(function.attributes, function.toolkit);
      code->may_lack_spills = may_lack_spills(function, *code);
      code->launch = binary::launch_info(function.attributes);
    });
    visit(index, *code);
  });
}

}  // namespace assay::sass
