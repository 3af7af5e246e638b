// Lists the functions of a cubin with their resources, without disassembling them.
#pragma once

#include <vector>

#include "binary/elf.hpp"
#include "binary/function.hpp"

namespace assay::binary {

// Returns the kernels and device functions of a cubin, in the order of their code.
std::vector<Function> functions_of(const Elf& cubin);

// Whether the driver supplies this callee as it loads a program. It is then not the user's code.
bool is_driver_function(std::string_view callee);

// Whether this callee is printf, malloc or free. A kernel can spend most of its time in those.
bool is_driver_service(std::string_view callee);

}  // namespace assay::binary
