#include <assay/gtest.hpp>

using assay::Contains;
using assay::Count;
using assay::Has;
using assay::Lacks;

TEST(Saxpy, IsVectorisedOnEveryArchitecture) {
  const assay::Binary binary = assay::Binary::self();
  EXPECT_THAT(binary.kernel("saxpy_vector"), Contains("load(global, bits=128)"));
  EXPECT_THAT(binary.kernel("saxpy_vector"), Count("store(global)", 1));
  EXPECT_THAT(binary.kernel("saxpy_unrolled"), Lacks("load(global, bits=128)"));
  EXPECT_THAT(binary.kernel("saxpy*"), Has("stack_bytes", 0));
}
