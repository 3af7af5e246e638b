#include "analysis/step/kernel_kinds.hpp"

#include "base/text.hpp"

namespace assay::analysis {
namespace {

bool fits_any(std::string_view globs, std::string_view name) {
  base::consume(name, "void ");
  return std::ranges::any_of(base::split(globs),
                             [&](std::string_view glob) { return base::matches_glob(glob, name); });
}

constexpr std::string_view kNvidiaKernels =
    "nvjet_* sm*_xmma_* cudnn* *_cudnn_* cublas* *<*cublas* cusparse* cusolver* nccl*Kernel* "
    "cutlass::Kernel*<cutlass_* cutlass_* cutlass3x_* ampere_* turing_* volta_* maxwell_* "
    "implicit_convolve_* internal::gemvx::* gemv2* gemmk1_kernel* gemmSN_* splitKreduce_kernel* "
    "nchwToNhwc* nhwcToNchw* *grad_engine* *grad2d_* *grad_alg* regular_fft* vector_fft* magma_*";
constexpr std::string_view kAmdKernels =
    "Cijk_* rccl* miopen* MIOpen* __amd_rocclr_* ck::* aiter::*";
constexpr std::string_view kFrameworkKernels =
    "at::* *at::native::* at_cuda_detail::* c10d::* pytorch_flash::* fmha_cutlass* "
    "*softmax_warp_*ward<* *elementwise_kernel_with_index<* triton_*_fused* triton_ cupy_* "
    "*_fusion *_fusion_* fusion_* gemm_fusion* wrapped_* redzone_checker* stream_executor::*";

}  // namespace

bool is_vendor_kernel(std::string_view name) {
  return fits_any(kNvidiaKernels, name) || fits_any(kAmdKernels, name) ||
         fits_any(kFrameworkKernels, name);
}

bool names_asynchronous_products(std::string_view name) {
  return fits_any(
      "cutlass3x_sm90_tensorop_* cutlass3x_sm10?_*tensorop_* sm90_xmma_*_warpgroupsize*", name);
}

bool is_streaming_kernel(std::string_view name) {
  return fits_any(
             "at::native::*elementwise_kernel* at::native::reduce_kernel* "
             "at::native::*CatArrayBatchedCopy* "
             "cupy_*__*",
             name) ||
         (fits_any("at::native::*multi_tensor_apply_kernel*", name) &&
          !base::contains(name, "Fused"));
}

bool is_plain_fp32_product(std::string_view name) {
  return fits_any(
      "sm*_xmma_*f32f32_f32f32*_ffma* cutlass::Kernel*_simt_sgemm* ampere_sgemm* ampere_scudnn*",
      name);
}

}  // namespace assay::analysis
