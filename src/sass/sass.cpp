#include "sass/sass.hpp"

#include "binary/cubin.hpp"
#include "sass/disasm/cubin_decoder.hpp"
#include "sass/disasm/listing.hpp"
#include "sass/flow/equivalence.hpp"
#include "sass/flow/transfers.hpp"
#include "sass/isa/effects.hpp"
#include "sass/isa/syntax.hpp"
#include "sass/lanes/traffic.hpp"

namespace assay::sass {
namespace {

class Sass final : public code::InstructionSet {
 public:
  [[nodiscard]] binary::Isa isa() const override { return binary::Isa::kSass; }
  [[nodiscard]] std::string_view name() const override { return "SASS"; }
  [[nodiscard]] const code::Vocabulary& vocabulary() const override { return vocabulary_; }

  [[nodiscard]] Statement parse(std::string_view text) const override {
    return parse_statement(text);
  }
  [[nodiscard]] std::string_view opcode_of(std::string_view text) const override {
    return sass::opcode_of(text);
  }

  [[nodiscard]] bool is_call(std::string_view opcode) const override { return opcode == "CALL"; }
  [[nodiscard]] bool does_nothing(std::string_view opcode) const override {
    return opcode == "NOP";
  }

  [[nodiscard]] code::Transfers transfers_in(const Code& code) const override {
    return sass::transfers_in(code);
  }
  [[nodiscard]] Effects effects_of(const Instruction& instruction) const override {
    return sass::effects_of(instruction);
  }
  [[nodiscard]] std::vector<Access> accesses_of(const Instruction& instruction,
                                                const Statement& statement) const override {
    return sass::accesses_of(instruction, statement);
  }

  [[nodiscard]] std::shared_ptr<const code::Traffic> traffic_in(
      Flow& flow, std::optional<binary::Shape> block) const override {
    return std::make_shared<code::Traffic>(lanes::traffic_in(flow, block));
  }

  [[nodiscard]] Likeness compare(const Comparand& old, const Comparand& now,
                                 bool is_kernel) const override {
    return compare_code(old, now, !follows_convention(now.code, is_kernel));
  }
  [[nodiscard]] std::string shape_of(const Instruction& instruction) const override {
    return shape_anywhere(instruction);
  }

 private:
  code::Vocabulary vocabulary_ = {
#include "sass/isa/vocabulary.inc"
  };
};

class CubinFormat final : public code::CodeFormat {
 public:
  [[nodiscard]] binary::Isa isa() const override { return binary::Isa::kSass; }

  [[nodiscard]] std::vector<binary::Function> functions_in(base::Bytes image) const override {
    return binary::functions_of(binary::Elf(image));
  }
  [[nodiscard]] std::map<std::size_t, binary::SourceMap> lines_in(
      base::Bytes image) const override {
    return binary::read_line_table(binary::Elf(image));
  }

  [[nodiscard]] std::optional<std::uint64_t> instruction_count(
      const binary::Function& function) const override {
    const int arch = function.arch.number;
    if (arch > 0 && arch < binary::kOldestArchitecture) return std::nullopt;
    return function.code_bytes / kWordBytes;
  }

  [[nodiscard]] std::vector<ListedFunction> read_listing(std::string_view text) const override {
    return parse_listing(text);
  }
  [[nodiscard]] std::unique_ptr<code::Decoder> make_decoder(base::Cache cache) const override {
    return std::make_unique<CubinDecoder>(std::move(cache));
  }
};

}  // namespace

const code::InstructionSet& instruction_set() {
  static const Sass kSet;
  return kSet;
}

const code::CodeFormat& code_format() {
  static const CubinFormat kFormat;
  return kFormat;
}

}  // namespace assay::sass
