#include "binary/fingerprint.hpp"
#include "binary/names.hpp"
#include "binary/occupancy.hpp"
#include "tests/support/support.hpp"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace assay::binary {
namespace {

TEST(Architecture, ParsesEverySpelling) {
  for (const char* text : {"sm_86", "SM86", "86", "8.6", "compute_86", "AMPERE86", " sm-86 "}) {
    EXPECT_EQ(Architecture::parse(text).name(), "sm_86") << text;
  }
  EXPECT_EQ(Architecture::parse("10.0f").name(), "sm_100f");
  for (const char* text : {"", "9", "sm_", "HOPPER86", "sm_90b", "90 80", "sm_9.0.0"}) {
    EXPECT_EQ(Architecture::try_parse(text), std::nullopt) << text;
  }
}

TEST(Fingerprint, TheDigestCoversEveryPartOfAReference) {
  const auto digest_with = [](const Reference& reference) {
    return Fingerprint{{}, {}, {reference}, std::make_shared<SharedBanks>()}.digest();
  };
  const std::uint64_t plain = digest_with({16, 1, "table", 0});
  EXPECT_EQ(digest_with({16, 1, "table", 0}), plain);
  for (const Reference& other : std::vector<Reference>{
           {32, 1, "table", 0}, {16, 2, "table", 0}, {16, 1, "other", 0}, {16, 1, "table", 4}}) {
    EXPECT_NE(digest_with(other), plain);
  }
}

TEST(Names, AShortNameKeepsItsFunctor) {
  const auto native = [](std::string text) {
    for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@'))
      text.replace(at, 1, "at::native::");
    return text;
  };
  const std::string product =
      "@BinaryFunctor<float, float, float, @binary_internal::MulFunctor<float> >";
  EXPECT_EQ(
      shorten(native("@elementwise_kernel<128, 2, @gpu_kernel_impl_nocast<" + product +
                     " >(at::TensorIteratorBase&, " + product + " const&)::{lambda(int)#1}>")),
      "elementwise_kernel<128, 2, float, MulFunctor<float>, ...>");
  EXPECT_EQ(shorten(native(
                "@vectorized_elementwise_kernel<4, @cos_kernel_cuda(at::TensorIteratorBase&)"
                "::{lambda()#2}::operator()() const::{lambda(float)#1}, std::array<char*, 2ul> >")),
            "vectorized_elementwise_kernel<4, cos_kernel_cuda<float>, ...>");
  EXPECT_EQ(
      shorten(native("@(anonymous namespace)::multi_tensor_apply_kernel<@TensorListMetadata<1>, "
                     "@BinaryOpScalarFunctor<c10::BFloat16, 1, 1, 0>, std::plus<float>, float>")),
      "multi_tensor_apply_kernel<BinaryOpScalarFunctor, plus, ...>");
}

TEST(Names, ShortenFromTheInsideOut) {
  const std::string name = "lib::gemm<lib::Tile<128, lib::Pad<4> >, float>";
  EXPECT_EQ(shorten(name, 60), name);
  EXPECT_EQ(shorten(name, 35), "lib::gemm<lib::Tile<...>, float>");
  EXPECT_EQ(shorten(name, 24), "lib::gemm<lib::Tile<...>");
  EXPECT_EQ(shorten(fmt::format("{:a>54}", "_end"), 13), "aaaaa...a_end");
}

TEST(Names, DemangleAtAnyDepthWithoutOverflowingTheStack) {
  const std::string deep = "_Z1kI" + std::string(20'000, 'P') + "iEvv";
  EXPECT_THAT(name_of(deep), testing::AnyOf(testing::StartsWith("k<int***"), deep));
  std::string wide = "_Z1kI";
  for (int index = 0; index < 900; ++index) wide += fmt::format("Li{}E", index);
  EXPECT_THAT(name_of(wide + "Evv"), testing::EndsWith("898, 899>"));
}

TEST(Names, FilterOnWholeWords) {
  const std::string mangled = "_ZN3lib12_GLOBAL__N_15saxpyIfEEvPT_";
  for (const char* text : {"saxpy", "saxpy<float>", "sax*", "lib::*", "s[a-c]xpy"}) {
    EXPECT_TRUE(NameFilter(text).accepts(mangled)) << text;
  }
  for (const char* text : {"sax", "axpy", "float", "lib", "*N3*", "saxpy<double>"}) {
    EXPECT_FALSE(NameFilter(text).accepts(mangled)) << text;
  }
}

#if __has_include(<cuda_occupancy.h>)
struct Device {
  int arch;
  int threads;
  std::size_t shared_kib;
};

int calculated_blocks(const Device& device, const Function& kernel, const Resources& resources,
                      LaunchShape shape) {
  cudaOccDeviceProp properties;
  properties.computeMajor = device.arch / 10;
  properties.computeMinor = device.arch % 10;
  properties.maxThreadsPerBlock = 1024;
  properties.maxThreadsPerMultiprocessor = device.threads;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 65536;
  properties.warpSize = 32;
  properties.numSms = 1;
  properties.reservedSharedMemPerBlock = device.arch >= 80 ? 1024 : 0;
  properties.sharedMemPerBlock = std::size_t{48} * 1024;
  properties.sharedMemPerMultiprocessor = device.shared_kib * 1024;
  properties.sharedMemPerBlockOptin =
      properties.sharedMemPerMultiprocessor - properties.reservedSharedMemPerBlock;
  cudaOccFuncAttributes attributes;
  attributes.maxThreadsPerBlock = 1024;
  attributes.numRegs = static_cast<int>(resources.registers);
  attributes.numBlockBarriers = static_cast<int>(kernel.barriers);
  attributes.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  attributes.maxDynamicSharedSizeBytes = shape.dynamic_shared_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result = {};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &attributes, &state,
                                                    static_cast<int>(shape.block_size),
                                                    shape.dynamic_shared_bytes),
            CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

void expect_calculated_occupancy(const std::vector<Device>& devices) {
  for (const Device& device : devices) {
    for (std::uint32_t step = 0; step < 3000; ++step) {
      const Resources resources = {.registers = 1 + step * 7 % (step % 2 == 0 ? 255 : 40)};
      Function kernel;
      kernel.arch = {device.arch};
      kernel.resources = resources;
      kernel.barriers = step % 5 == 0 ? step % 16 : 1;
      const LaunchShape shape = {1 + step * 37 % (step % 3 == 0 ? 1024 : 128),
                                 step % 7 * (step * 131 % 10'000)};
      ASSERT_EQ(occupancy_of(kernel, shape).blocks,
                calculated_blocks(device, kernel, resources, shape))
          << "sm_" << device.arch << ", step " << step;
    }
  }
}

TEST(Occupancy, EqualsNvidiasCalculator) {
  expect_calculated_occupancy({{70, 2048, 96},
                               {75, 1024, 64},
                               {80, 2048, 164},
                               {86, 1536, 100},
                               {87, 1536, 164},
                               {89, 1536, 100},
                               {90, 2048, 228},
                               {100, 2048, 228},
                               {110, 1536, 228},
                               {120, 1536, 100}});
}

TEST(Occupancy, EqualsTheCalculatorThatKnowsSm107) {
  cudaOccDeviceProp rubin;
  rubin.computeMajor = 10;
  rubin.computeMinor = 7;
  int blocks = 0;
  cudaOccMaxBlocksPerMultiprocessor(&blocks, &rubin);
  // Older headers also give sm_103 twice the barriers that it has.
  if (blocks == 32) GTEST_SKIP() << "this cuda_occupancy.h predates sm_107";
  expect_calculated_occupancy({{103, 2048, 228}, {107, 1024, 328}});
}
#else
TEST(Occupancy, EqualsNvidiasCalculator) { GTEST_SKIP() << "cuda_occupancy.h was not found"; }
#endif

}  // namespace
}  // namespace assay::binary
