// Tells from a kernel's name who wrote it, and what kind of work it does.
#pragma once

#include <string_view>

namespace assay::analysis {

// Whether a library ships the kernel compiled, or a compiler such as XLA generated it. Advice about
// the code of such a kernel helps nobody.
bool is_vendor_kernel(std::string_view name);

// Whether the kernel is a library's, and its name says that its products are asynchronous.
bool names_asynchronous_products(std::string_view name);

// Whether the kernel only streams through memory, so that a compiler could fuse it with its like.
bool is_streaming_kernel(std::string_view name);

// Whether the kernel is a library's matrix product or convolution in fp32, without tensor cores.
bool is_plain_fp32_product(std::string_view name);

}  // namespace assay::analysis
