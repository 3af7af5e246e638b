#include "sass/flow/equivalence.hpp"

#include "tests/support/support.hpp"

namespace assay::sass {
namespace {

using Lines = std::vector<std::string>;

Likeness compare(const Lines& old, const Lines& now, bool may_rename = true) {
  return compare_code({test::code_of(old)}, {test::code_of(now)}, may_rename);
}

// The same code with its second and third instructions swapped.
Likeness after_swap(const std::string& second, const std::string& third) {
  const std::string first = "S2R R0, SR_TID.X";
  const std::string last = "STG.E.128 [R8.64], R4";
  return compare({first, second, third, last, "EXIT"}, {first, third, second, last, "EXIT"});
}

TEST(Equivalence, IndependentWorkMayBeReordered) {
  EXPECT_EQ(after_swap("FADD R4, R0, 1", "FMUL R5, R0, 2"), Likeness::kRescheduled);
  EXPECT_EQ(after_swap("LDS R4, [R0]", "LDS R5, [R0+0x4]"), Likeness::kRescheduled);
  EXPECT_EQ(after_swap("LDG.E R4, [R8.64]", "STS [R0], R0"), Likeness::kRescheduled);
  EXPECT_EQ(after_swap("FADD R4, R0, 1", "BAR.SYNC 0x0"), Likeness::kRescheduled);
  EXPECT_EQ(after_swap("@P0 MOV R4, 0x1", "@!P0 MOV R4, 0x2"), Likeness::kRescheduled);
}

TEST(Equivalence, ASymbolThatIsNamedLikeARegisterIsNoRegister) {
  for (const std::string prefix : {"v", "a", "s", "R", "P"}) {
    const auto address_of = [&](char digit) {
      return Lines{"MOV R4, 32@lo(" + prefix + digit + ")", "STG.E [R8.64], R4", "EXIT"};
    };
    EXPECT_EQ(compare(address_of('1'), address_of('2')), Likeness::kChanged) << prefix;
  }
}

TEST(Equivalence, ARegisterOfAnotherVendorIsOnlyAName) {
  const Lines code = {"LDCU.64 UR6, c[scc][0x358]", "MOV R4, s100", "EXIT"};
  EXPECT_EQ(compare(code, code), Likeness::kIdentical);
  EXPECT_EQ(compare({"MOV R4, v1", "EXIT"}, {"MOV R4, v2", "EXIT"}), Likeness::kChanged);
}

TEST(Equivalence, DependentWorkMayNot) {
  EXPECT_EQ(after_swap("FADD R4, R0, 1", "FMUL R5, R4, 2"), Likeness::kChanged);
  EXPECT_EQ(after_swap("FADD R4, R5, 1", "FMUL R5, R0, 2"), Likeness::kChanged);
  EXPECT_EQ(after_swap("FADD R5, R0, 1", "LDS.64 R4, [R0]"), Likeness::kChanged);
  EXPECT_EQ(after_swap("@P0 MOV R4, 0x1", "@P1 MOV R4, 0x2"), Likeness::kChanged);
  EXPECT_EQ(after_swap("STS [R0], R0", "LDS R4, [R1]"), Likeness::kChanged);
  EXPECT_EQ(after_swap("STS [R0], R0", "STS [R1+0x4], R1"), Likeness::kChanged);
  EXPECT_EQ(after_swap("LD.E R4, [R8.64]", "STS [R0], R0"), Likeness::kChanged);
  EXPECT_EQ(after_swap("LDS R4, [R0]", "BAR.SYNC 0x0"), Likeness::kChanged);
  EXPECT_EQ(after_swap("LDG.E.STRONG.GPU R4, [R8.64]", "LDG.E R5, [R10.64]"), Likeness::kChanged);
  EXPECT_EQ(after_swap("SHFL.UP PT, R4, R0, 0x1, RZ", "BSYNC B0"), Likeness::kChanged);
  EXPECT_EQ(after_swap("IADD3 R1, R1, -0x8, RZ", "CALL.ABS.NOINC 0x0"), Likeness::kChanged);
  const std::string product = "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0";
  const std::string wait = "WARPGROUP.DEPBAR.LE gsb0, 0x0";
  EXPECT_EQ(compare({product, wait, "FADD R0, R24, R25"}, {product, "FADD R0, R24, R25", wait}),
            Likeness::kChanged);
  EXPECT_EQ(after_swap("TEX R4, R6, R0, 2D", "FADD R5, R0, 1"), Likeness::kChanged);
}

TEST(Equivalence, RegistersMayBeAllocatedAnewAroundALoop) {
  const Lines old = {"MOV R2, RZ",   "LDS R3, [R0]",    "FADD R2, R2, R3",
                     "@P0 BRA 0x10", "FMUL R3, R2, R2", "STS [R0], R3",
                     "EXIT"};
  Lines now = {"MOV R4, RZ",   "LDS R5, [R0]", "FADD R4, R4, R5", "@P0 BRA 0x10", "FMUL R4, R4, R4",
               "STS [R0], R4", "EXIT"};
  EXPECT_EQ(compare(old, now), Likeness::kRenamed);
  EXPECT_EQ(compare(old, now, false), Likeness::kChanged);
  // This is right the first time round, and wrong from the second.
  now[2] = "FADD R6, R4, R5";
  now[4] = "FMUL R4, R6, R6";
  EXPECT_EQ(compare(old, now), Likeness::kChanged);
}

TEST(Equivalence, ARenamingMustKeepPairsWhole) {
  EXPECT_EQ(compare({"LDS.64 R2, [R0]", "STS [R0], R3"}, {"LDS.64 R4, [R0]", "STS [R0], R5"}),
            Likeness::kRenamed);
  EXPECT_EQ(compare({"LDS.64 R2, [R0]", "STS [R0], R3"}, {"LDS.64 R4, [R0]", "STS [R0], R3"}),
            Likeness::kChanged);
}

}  // namespace
}  // namespace assay::sass
