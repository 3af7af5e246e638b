#include "match/nearest_miss.hpp"
#include "tests/support/support.hpp"

namespace assay::match {
namespace {

using test::matches;
using testing::ElementsAre;
using testing::IsEmpty;

struct Case {
  std::string pattern;
  std::string accepted;
  std::string refused;
};

TEST(Pattern, AcceptsOneInstructionAndRefusesACloseOne) {
  const std::vector<Case> cases = {
      {"LDG", "@!P0 LDG.E.128 R0, [R2.64]", "LDGSTS.E [R0], [R2.64]"},
      {"MUFU.RCP", "MUFU.RCP R0, R1", "MUFU.RCP64H R0, R1"},
      {"LDG.128.E", "LDG.E.EF.128 R0, [R2]", "LDG.E.64 R0, [R2]"},
      {"MOV R1", "MOV R1, R2", "MOV R17, R2"},
      {"FADD R0, R2, R3 ;", "FADD R0, R2.reuse, R3", "FADD R0, -R2, R3"},
      {"FADD _, -|$a|", "FADD R0, -|R2|.reuse, R3", "FADD R0, |R2|, R3"},
      {"FMUL _, $a, $a", "FMUL R0, R2, -R2", "FMUL R0, R2, R3"},
      {"FMUL _, _, 0.1", "FMUL R0, R2, 0.10000000149011611938", "FMUL R0, R2, 0.125"},
      {"FMNMX _, _, _, PT", "FMNMX R0, R1, R2, PT", "FMNMX R0, R1, R2, !PT"},
      {"FMNMX _, _, +INF", "FMNMX R0, R1, +INF , PT", "FMNMX R0, R1, -INF , PT"},
      {"IADD3 _, _, -1", "IADD3 R0, R1, 0xffffffff, RZ", "IADD3 R0, R1, 0x1, RZ"},
      {"MOV _, 16", "MOV R0, 0x10", "MOV R0, 0x16"},
      {"HMUL2 _, $a.H0_H0", "HMUL2 R0, R2.reuse.H0_H0, R3", "HMUL2 R0, R2, R3"},
      {"S2R _, SR_TID.X", "S2R R0, SR_TID.X", "S2R R0, SR_TID.Y"},
      {"LDG _, [R2]", "LDG.E R0, desc[UR4][R2.64]", "LDG.E R0, desc[UR4][R2.64+0x4]"},
      {"LDG _, [R2.64+_]", "LDG.E R0, [R2.64+0x4]", "LDG.E R0, [R4.64+0x4]"},
      {"LDG _, [_+0x200]", "LDG.E R0, [R2.U32+UR6+0x200]", "LDG.E R0, [R2.U32+UR6+0x100]"},
      {"LDS _, [_+0x200]", "LDS R0, [0x200]", "LDS R0, [R2+UR4]"},
      {"LDG _, desc[UR4][_]", "LDG.E R0, desc[UR4][R2.64+0x4]", "LDG.E R0, desc[UR6][R2.64]"},
      {"LDS _, [$a.X8+UR4+-0x10]", "LDS R0, [R2.X8+UR4+-0x10]", "LDS R0, [R2.X4+UR4+-0x10]"},
      {"LDC _, c[0x2][$r]", "LDC.64 R0, c[0x2][R8]", "LDC.64 R0, c[0x0][R8]"},
      {"MOV _, c[_][0x160]", "MOV R0, c[0x0] [0x160]", "MOV R0, c[0x0][0x164]"},
      {"RET.REL R4 0x0", "RET.REL.NODEC R4 0x0", "RET.REL.NODEC R6 0x0"},
      {"@!$p EXIT", "@!P1 EXIT", "@P1 EXIT"},
      {"LDG.!CONSTANT", "LDG.E R0, [R2]", "LDG.E.CONSTANT R0, [R2]"},
      {"FMNMX *, !PT", "FMNMX R0, R1, R2, !PT", "FMNMX R0, R1, R2, PT"},
      {"IMAD *, UR_, *", "IMAD R0, R1, UR4, R2", "IMAD R0, R1, R3, R2"},
      {"MOV _, imm", "MOV R0, 0x10", "MOV R0, c[0x0][0x10]"},
      {"move(dst=R0, src=R2)", "IMAD.MOV.U32 R0, RZ, RZ, R2", "IMAD.MOV R0, RZ, RZ, -R2"},
      {"add(i32, a=R1, b=R2)", "IMAD.IADD R0, R1, 0x1, R2", "IMAD R0, R1, 0x2, R2"},
      {"add(i32, a=R1, b=R2)", "IADD3 R0, PT, PT, R1, RZ, R2", "IADD3 R0, P0, PT, R1, R2, RZ"},
      {"add3(c=R3)", "IADD3 R0, PT, PT, R1, R2, R3", "IADD3 R0, R1, R2, RZ"},
      {"HGMMA.64x8x16.F32", "HGMMA.64x8x16.F32 R24, gdesc[UR4], RZ",
       "HGMMA.64x16x16.F32 R24, gdesc[UR4], RZ"},
      {"atomic(add, surface)", "SURED.D.BA.1D.ADD [R0], R2, UR4", "SUST.D.BA.1D [R0], R2, UR4"},
      {"_ R5", "MOV R5, R0", "MOV R0, R5"},
      {"load(global, bits=16)", "LDG.E.U16 R0, [R2]", "LDG.E.U8 R0, [R2]"},
      {"load(global, 32)", "LDG.E.LTC128B R0, [R2]", "LDG.E.LTC128B.128 R0, [R2]"},
      {"load(constant, bits=32)", "LDC R0, c[0x0][0x28]", "LDC.64 R0, c[0x0][0x28]"},
      {"load(shared, bits=128)", "LDSM.16.M88.4 R0, [R8]", "LDSM.16.M88.2 R0, [R8]"},
      {"store(local)", "@P0 STL.64 [R1], R2", "ST.E.64 [R4], R2"},
      {"fma(f16)", "HFMA2.MMA R0, R1, R2, R3", "HFMA2.MMA R0, -RZ, RZ, 1.875, 0"},
      {"add(f16)", "HFMA2.MMA R0, R1, 1, 1, R3", "HADD2.F32 R0, -RZ, R2.H0_H0"},
      {"add(f32)", "FADD R0, RZ, R2", "FADD R0, -RZ, |R2|"},
      {"fma(f32, packed)", "FFMA2 R0, R2.F32, R4.F32x2.HI_LO, R6.F32", "FFMA R0, R2, R4, R6"},
      {"max(f32)", "FMNMX R0, R1, R2, P3", "FMNMX R0, R1, R2, PT"},
  };
  for (const auto& [pattern, accepted, refused] : cases) {
    EXPECT_THAT(matches(pattern, {accepted, refused}), ElementsAre(Tuple{0})) << pattern;
    EXPECT_THAT(Automaton(Pattern::parse(pattern)).unknown_names(), IsEmpty()) << pattern;
  }
}

TEST(Pattern, LinksInstructions) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "LDS R3, [R0]", "STS [R0], R2",
                                         "STS [R0], R3"};
  EXPECT_THAT(matches("LDS ; STS", code), ElementsAre(Tuple{1, 2}));
  EXPECT_THAT(matches("LDS...STS", code),
              ElementsAre(Tuple{0, 2}, Tuple{0, 3}, Tuple{1, 2}, Tuple{1, 3}));
  EXPECT_THAT(matches("LDS->STS", code), ElementsAre(Tuple{0, 2}, Tuple{1, 3}));
  EXPECT_THAT(matches("LDS $v ... STS _, $v", code), ElementsAre(Tuple{0, 2}, Tuple{1, 3}));
  EXPECT_THAT(matches("STS ... LDS", code), IsEmpty());
}

TEST(Pattern, CountsATupleOnce) {
  EXPECT_THAT(matches("LDS | load(shared)", {"LDS R2, [R0]"}), ElementsAre(Tuple{0}));
  EXPECT_THAT(matches("LDS -> FMUL", {"LDS.64 R2, [R0]", "FMUL R0, R2, R3"}),
              ElementsAre(Tuple{0, 1}));
}

TEST(Pattern, EitherBindsLoosest) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "LDL R2, [R0]", "STS [R0], R2"};
  EXPECT_THAT(matches("LDS | LDL ; STS", code), ElementsAre(Tuple{0}, Tuple{1, 2}));
  EXPECT_THAT(matches("(LDS | LDL) ; STS", code), ElementsAre(Tuple{1, 2}));
}

TEST(Pattern, APartialMatchAtTheEndIsNoMatch) {
  EXPECT_THAT(matches("NOP ; EXIT", {"EXIT", "NOP"}), IsEmpty());
}

TEST(Pattern, InLoopMeansTheSameLoop) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "@P0 BRA 0x0", "STS [R0], R2",
                                         "@P0 BRA 0x20"};
  EXPECT_THAT(matches("in_loop(LDS) -> in_loop(STS)", code), ElementsAre(Tuple{0, 2}));
  EXPECT_THAT(matches("in_loop(LDS -> STS)", code), IsEmpty());
}

TEST(Pattern, Repeats) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "NOP", "NOP", "STS [R0], R2", "EXIT"};
  EXPECT_THAT(matches("LDS ; NOP{2} ; STS", code), ElementsAre(Tuple{0, 1, 2, 3}));
  EXPECT_THAT(matches("LDS ; NOP{1,} ; STS", code), ElementsAre(Tuple{0, 1, 2, 3}));
  EXPECT_THAT(matches("LDS ; NOP{,1} ; STS", code), IsEmpty());
  EXPECT_THAT(matches("LDS ; NOP{3,}", code), IsEmpty());
  EXPECT_THAT(matches("STS ; NOP{0,} ; EXIT", code), ElementsAre(Tuple{3, 4}));
  EXPECT_THAT(matches("STS ; NOP{0} ; EXIT", code), ElementsAre(Tuple{3, 4}));
  EXPECT_THAT(matches("LDS ... MOV{0,1} ; EXIT", code), ElementsAre(Tuple{0, 4}));
  EXPECT_THAT([&] { matches("NOP{0,2}", code); }, test::raises("could never be absent"));
}

TEST(Pattern, NestedRepeatsFindWhatOneRepeatDoes) {
  const std::vector<std::string> code(24, "MOV R0, R1");
  const std::vector<Tuple> expected = matches("_{1,}", code);
  ASSERT_EQ(expected.size(), 24 * 25 / 2);
  for (const char* pattern : {"_{1,}{1,4}{1,}{1,}{1,4}{1,4}{1,}", "(_ | MOV | MOV $a){1,}"})
    EXPECT_THAT(matches(pattern, code), testing::UnorderedElementsAreArray(expected)) << pattern;
}

TEST(Pattern, PathsThatMeetKeepTheirOwnVariablesAndNegations) {
  const std::vector<std::string> code = {"MOV R0, R1", "FADD R5, R5, R5", "NOP", "NOP",
                                         "STS [R1], R7"};
  for (const char* pattern : {"(MOV $a | MOV _, $a) ... NOP ; NOP ; STS [$a]",
                              "(MOV _, $a | MOV $a) ... NOP ; NOP ; STS [$a]"})
    EXPECT_THAT(matches(pattern, code), ElementsAre(Tuple{0, 2, 3, 4})) << pattern;
  EXPECT_THAT(matches("((MOV ... not(FADD $a) ... NOP) | (MOV ... NOP)) ; NOP ; STS _, $a",
                      {"MOV R0, R1", "FADD R7, R5, R5", "NOP", "NOP", "STS [R1], R7"}),
              ElementsAre(Tuple{0, 2, 3, 4}));
}

TEST(Pattern, TakesAnyOrder) {
  const std::vector<std::string> code = {"STS [R0], R2", "LDS R2, [R0]", "NOP", "EXIT"};
  EXPECT_THAT(matches("any_order(LDS ; STS)", code), ElementsAre(Tuple{0, 1}));
  EXPECT_THAT(matches("any_order(EXIT ; LDS ; STS)", code), IsEmpty());
  EXPECT_THAT(matches("any_order(EXIT ... LDS ... STS)", code), ElementsAre(Tuple{0, 1, 3}));
  EXPECT_THAT(matches("any_order(LDS ... LDS)", code), IsEmpty());
}

TEST(Pattern, KnowsWhatIsAbsentBetween) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "MOV R3, RZ", "STS [R0], R2",
                                         "BAR.SYNC 0x0", "STS [R0], R2"};
  EXPECT_THAT(matches("LDS ... not(barrier()) ... STS", code), ElementsAre(Tuple{0, 2}));
  EXPECT_THAT(matches("LDS $v ... not(MOV $v | BAR) ... STS", code), ElementsAre(Tuple{0, 2}));
  EXPECT_THAT(matches("LDS ... not(MOV) ... STS", code), IsEmpty());
  EXPECT_THAT(matches("LDS ... not(MOV $v) ... BAR ; STS _, $v", code),
              ElementsAre(Tuple{0, 3, 4}));
  EXPECT_THAT([&] { matches("LDS ... not(MOV ; STS) ... STS", code); },
              test::raises("single instructions"));
}

TEST(Pattern, TellsWhichOperandAValueReaches) {
  const std::vector<std::string> code = {"LDS R2, [R0]", "STS [R2], R0", "STS [R0], R2"};
  EXPECT_THAT(matches("LDS -> store(src=in)", code), ElementsAre(Tuple{0, 2}));
  EXPECT_THAT(matches("LDS -> store(src=in)", {"LDS R14, [R0]", "STG.E.ENL2.256 [R2.64], R8, R12"}),
              ElementsAre(Tuple{0, 1}));
  EXPECT_THAT(matches("LDS -> STS in", code), ElementsAre(Tuple{0, 1}));
  EXPECT_THAT([&] { matches("LDS ... STS in", code); }, test::raises("'in' needs '->'"));
}

TEST(Pattern, CountsBillionsWithoutVisitingThem) {
  const code::Code code = test::code_of(std::vector<std::string>(10'000, "NOP"));
  code::Flow flow(code);
  const Automaton automaton(Pattern::parse("NOP ... NOP ... NOP"));
  EXPECT_EQ(Search(automaton, flow).count(), 10'000ULL * 9'999 * 9'998 / 6);
}

TEST(NearestMiss, NamesTheStepThatBroke) {
  const code::Code code =
      test::code_of({"LDS R2, [R0]", "FADD R3, R2, 1", "STS.64 [R0], R4", "STS [R0], R3"});
  const auto explain = [&](std::string_view pattern) {
    code::Flow flow(code);
    const Automaton automaton(Pattern::parse(pattern));
    const NearestMiss miss = nearest_miss(Search(automaton, flow));
    return fmt::format("{} matched; {}: {}", miss.matched.size(), miss.index.value_or(99),
                       miss.reason);
  };
  EXPECT_EQ(explain("LDS.128"), "0 matched; 0: it lacks .128");
  EXPECT_EQ(explain("LDS -> fma(f32)"), "1 matched; 1: it is add, not fma");
  EXPECT_EQ(explain("LDS -> FADD -> store(bits=64)"), "2 matched; 3: bits is 32, not 64");
  EXPECT_EQ(explain("FADD ... LDS"), "1 matched; 0: it does not come after 0x10");
  EXPECT_EQ(explain("LDS $v ... FADD $v"), "1 matched; 1: $v is R2, not R3");
  EXPECT_EQ(explain("in_loop(FADD)"), "0 matched; 1: it is not inside a loop");
  EXPECT_EQ(explain("HMMA"), "0 matched; 99: ");
}

}  // namespace
}  // namespace assay::match
