// Lint, diff, triage and check files through the public API.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "assay/assay.hpp"

namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

assay::Binary cubin(const std::string& name) {
  return assay::Binary(ASSAY_FIXTURES "/" + name + ".cubin");
}

assay::Run recorded(const std::string& name) { return assay::Run(ASSAY_RECORDINGS "/" + name); }

std::filesystem::path check_file(const std::string& text) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) /
      (std::string("assay-") + testing::UnitTest::GetInstance()->current_test_info()->name());
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "assay.toml") << text;
  return folder / "assay.toml";
}

TEST(Reports, LintNamesTheRuleAndTheKernel) {
  using Finding = assay::LintReport::Finding;
  assay::LintOptions options;
  options.kernels = {"spilling"};
  const assay::LintReport report = cubin("memory.sm_90a").lint(options);
  EXPECT_FALSE(report);
  EXPECT_THAT(report.findings,
              Contains(AllOf(Field(&Finding::rule, "spill"), Field(&Finding::kernel, "spilling"),
                             Field(&Finding::arch, "sm_90a"))));
  EXPECT_THAT(report.text, HasSubstr("memory.cu:"));
  EXPECT_THAT(report.findings.at(0).file, HasSubstr("memory.cu"));
  EXPECT_THAT(report.text, HasSubstr("memory.cu:" + std::to_string(report.findings.at(0).line)));
  options.kernels = {"saxpy4"};
  EXPECT_TRUE(cubin("memory.sm_90a").lint(options));
}

TEST(Reports, AdviceComesWithTheCostOfEachAccess) {
  assay::AdviseOptions options;
  options.kernels = {"from_constant"};
  options.block = {8};
  const assay::AdviceReport report = cubin("memory.sm_90a").advise(options);
  const assay::AdviceReport::Kernel& kernel = report.kernels.at(0);
  EXPECT_FALSE(kernel.is_block_assumed);
  EXPECT_EQ(kernel.advice.at(0).id, "constant_memory");
  EXPECT_THAT(kernel.advice.at(0).file, HasSubstr("memory.cu"));
  EXPECT_EQ(kernel.accesses.at(0).space, "constant");
  EXPECT_EQ(kernel.accesses.at(0).cost, 8);
  options.block = {2048};
  EXPECT_THROW(static_cast<void>(cubin("memory.sm_90a").advise(options)), assay::Error);
}

TEST(Reports, ADiffOfBinariesClassesEachKernel) {
  const assay::Binary plain = cubin("control.sm_80");
  EXPECT_TRUE(plain.diff(plain));
  const assay::BinaryDiff changed = plain.diff(cubin("control.sm_80-debug"));
  EXPECT_FALSE(changed);
  const auto table = std::find_if(changed.functions.begin(), changed.functions.end(),
                                  [](const auto& one) { return one.name == "jump_table"; });
  ASSERT_NE(table, changed.functions.end());
  EXPECT_EQ(table->change, "changed");
  EXPECT_LT(table->deltas.at("instructions").before, table->deltas.at("instructions").after);
  EXPECT_THAT(changed.json, HasSubstr(R"("status":"different")"));
}

TEST(Reports, ADiffOfRunsPassesFailsOrCannotTell) {
  const assay::Run run = recorded("timeline");
  EXPECT_TRUE(run.diff(recorded("timeline")));
  EXPECT_FALSE(run.diff(recorded("threads")));
  const assay::Gate lossy = recorded("dropped").diff(recorded("dropped"));
  EXPECT_EQ(lossy.status, assay::Status::kCannotTell);
  EXPECT_FALSE(lossy.doubts.empty());
  EXPECT_THROW(static_cast<void>(static_cast<bool>(lossy)), assay::CannotTell);
}

TEST(Reports, AMarginMustBeAPercentage) {
  const assay::Run run = recorded("timeline");
  EXPECT_TRUE(run.diff(run, {true, 0}));
  for (const double margin : {-1.0, std::nan(""), HUGE_VAL})
    EXPECT_THROW(static_cast<void>(run.diff(run, {true, margin})), assay::Error);
}

// The file has machine code for sm_80, and other code for later GPUs as PTX.
TEST(Reports, NoWayToAskPassesBesideUnreadPtx) {
  const assay::Binary binary(ASSAY_FIXTURES "/newer_ptx.fatbin");
  const assay::LintReport lint = binary.lint();
  EXPECT_EQ(lint.status, assay::Status::kCannotTell);
  EXPECT_THAT(lint.doubts, Contains(HasSubstr("only as PTX for compute_90")));
  const assay::Kernel whole = binary.kernel("pick");
  for (const assay::Kernel& kernel : {whole, whole.variants().at(0), binary.kernels().at(0),
                                      binary.kernels().at(0).variants().at(0)}) {
    EXPECT_THROW(static_cast<void>(kernel.check_count("store(local)", "0")), assay::CannotTell);
    EXPECT_THROW(static_cast<void>(kernel.check_quantity("stack_bytes", "0")), assay::CannotTell);
    EXPECT_THROW(static_cast<void>(kernel.find("store(local)")), assay::CannotTell);
    EXPECT_TRUE(kernel.on("sm_80").check_count("store(local)", "0"));
  }
  EXPECT_TRUE(whole.on("sm_80").variants().at(0).check_count("store(local)", "0"));
  EXPECT_EQ(binary.kernels().at(0).stack_bytes(), 0U);
}

TEST(Reports, AResultOfNothingIsNoPass) {
  EXPECT_THROW(static_cast<void>(static_cast<bool>(assay::Result())), assay::CannotTell);
}

TEST(Reports, TriageGivesTheMainCauseFirst) {
  const assay::TriageReport report =
      recorded("profile-bottlenecks").kernel("strided_copy").triage();
  ASSERT_EQ(report.launches.size(), 1U);
  EXPECT_EQ(report.launches[0].bound, "memory");
  EXPECT_EQ(report.launches[0].causes.at(0).id, "uncoalesced");
  EXPECT_THAT(report.text, HasSubstr(report.launches[0].causes.at(0).evidence));
}

TEST(Reports, CommunicationOfAPyTorchTrace) {
  const auto trace = check_file(R"({"schemaVersion": 1, "traceEvents": [
    {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": 1, "dur": 1,
     "args": {"correlation": 1}},
    {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "ts": 3, "dur": 4,
     "args": {"correlation": 1, "Collective name": "allreduce", "dtype": "Float",
              "In msg nelems": 1000, "Group size": 2}}]})");
  const assay::Run run(trace);
  const assay::CommunicationReport report = run.communication();
  ASSERT_EQ(report.collectives.size(), 1U);
  EXPECT_EQ(report.collectives[0].kind, "all_reduce");
  EXPECT_EQ(report.collectives[0].bus_bandwidth, 1e9);
  EXPECT_EQ(report.exposed_ns, 4000);
  EXPECT_THROW(std::ignore = run.total("allocations"), assay::CannotTell);
}

TEST(Reports, ACheckFileHasAStatusForEachCheck) {
  const auto file = check_file(R"(
[[check]]
kernel = "saxpy4"
stack_bytes = 0
[[check]]
kernel = "spilling"
stack_bytes = 0
)");
  assay::CheckOptions options;
  options.binaries = {ASSAY_FIXTURES "/memory.sm_90a.cubin"};
  const assay::CheckReport report = assay::run_checks(file, options);
  EXPECT_FALSE(report);
  ASSERT_EQ(report.checks.size(), 2U);
  EXPECT_EQ(report.checks[0].status, assay::Status::kPassed);
  const assay::CheckReport::Problem& problem = report.checks[1].problems.at(0);
  EXPECT_EQ(problem.kernel + " " + problem.arch, "spilling sm_90a");
  EXPECT_THAT(problem.message, HasSubstr("stack_bytes"));
  EXPECT_TRUE(report.doubts.empty());
  const assay::CheckReport without_binary = assay::run_checks(file);
  EXPECT_EQ(without_binary.status, assay::Status::kCannotTell);
  EXPECT_FALSE(without_binary.doubts.empty());
}

TEST(Reports, ABaselinePassesOnlyOnceItIsWritten) {
  const auto file = check_file("[[check]]\nbaseline = \"kernels.baseline\"\n");
  assay::CheckOptions options;
  options.binaries = {ASSAY_FIXTURES "/memory.sm_90a.cubin"};
  EXPECT_EQ(assay::run_checks(file, options).status, assay::Status::kCannotTell);
  EXPECT_THAT(assay::update_baselines(file, options).text, HasSubstr("kernels.baseline"));
  EXPECT_TRUE(assay::run_checks(file, options));
}

TEST(Reports, LintPassesWhatWasAcceptedOrExcluded) {
  const assay::Binary costs = cubin("costs.sm_90a");
  assay::LintOptions options;
  options.accepted = check_file("").replace_filename("lint.accepted");
  EXPECT_THROW(static_cast<void>(costs.lint(options)), assay::Error);
  const std::string first = costs.lint().findings.at(0).kernel;
  options.exclude = {first};
  options.accept = true;
  EXPECT_TRUE(costs.lint(options));
  options.exclude.clear();
  options.accept = false;
  EXPECT_THAT(costs.lint(options).findings,
              AllOf(testing::Not(testing::IsEmpty()),
                    testing::Each(Field(&assay::LintReport::Finding::kernel, first))));
}

TEST(Reports, TheRowsOfASizeAddUp) {
  assay::SizeOptions options;
  options.by = "kernel";
  const assay::SizeReport size = cubin("memory.sm_90a").size_since(cubin("memory.sm_80"), options);
  std::uint64_t bytes = 0;
  for (const assay::SizeReport::Row& row : size.rows) bytes += row.bytes;
  EXPECT_EQ(bytes, std::filesystem::file_size(ASSAY_FIXTURES "/memory.sm_90a.cubin"));
  EXPECT_EQ(size.old_bytes, std::filesystem::file_size(ASSAY_FIXTURES "/memory.sm_80.cubin"));
}

TEST(Reports, AKernelNarrowsToALoopOrToFewerNames) {
  const assay::Kernel kernel = cubin("control.sm_90a").kernel("one_loop");
  EXPECT_FALSE(kernel.check_count("store(global)", "0"));
  const assay::Kernel loop = kernel.loop("innermost").on("sm_90").variants().at(0);
  EXPECT_TRUE(loop.check_count("S2R | LDC R1", "0"));
  EXPECT_LT(loop.find("_").size(), kernel.find("_").size());
  EXPECT_THROW(static_cast<void>(kernel.loop("none.cu:1").check_count("spill()", "0")),
               assay::CannotTell);
  const assay::Kernel all = cubin("control.sm_90a").kernel("*");
  EXPECT_EQ(all.without("one_loop").variants().size() + 1, all.variants().size());
  EXPECT_THROW(static_cast<void>(all.without("*")), assay::Error);
}

TEST(Reports, CannotTellIsAnErrorOfItsOwnKind) {
  static_assert(std::is_base_of_v<assay::Error, assay::CannotTell>);
  const assay::Kernel staged = cubin("units.sm_90a").kernel("async_copy_128");
  EXPECT_THROW(static_cast<void>(staged.check_count("load(global)", "0")), assay::CannotTell);
  EXPECT_THROW(static_cast<void>(recorded("dropped").total("launches")), assay::CannotTell);
  try {
    static_cast<void>(cubin("units.sm_90a").kernel("no_such_kernel"));
    FAIL() << "a missing kernel was found";
  } catch (const assay::Error& error) {
    EXPECT_EQ(dynamic_cast<const assay::CannotTell*>(&error), nullptr);
  }
}

}  // namespace
