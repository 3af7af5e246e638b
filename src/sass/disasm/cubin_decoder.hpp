// Reads the code of functions in cubins.
#pragma once

#include "sass/disasm/disassembler.hpp"

namespace assay::sass {

class CubinDecoder final : public code::Decoder {
 public:
  explicit CubinDecoder(base::Cache cache) : disassembler_(std::move(cache)) {}

  void require_tool(binary::Architecture arch) override { disassembler_.tool(arch); }
  void read(std::span<const code::FunctionInFile> functions, const base::Progress& progress,
            const code::CodeVisitor& visit) override;

 private:
  void read_wave(std::span<const code::FunctionInFile> functions, const base::Progress& progress,
                 const code::CodeVisitor& visit);

  Disassembler disassembler_;
};

}  // namespace assay::sass
