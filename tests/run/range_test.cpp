#include <fnmatch.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.hpp"
#include "run/api.hpp"
#include "run/ranges.hpp"

namespace assay::run {
namespace {

// Freely overlapping, on two threads, in the order that the writer gives them.
std::vector<Range> any_ranges() {
  std::vector<Range> ranges(*rc::gen::inRange(0, 30));
  for (Range& range : ranges) {
    range.start = *rc::gen::inRange(0, 40);
    range.end = range.start + *rc::gen::inRange(0, 25);
    range.tid = *rc::gen::inRange(0, 2);
    range.is_start_end = *rc::gen::arbitrary<bool>();
  }
  std::ranges::sort(ranges, {},
                    [](const Range& range) { return std::pair(range.start, -range.end); });
  return ranges;
}

TEST(RangeIndex, FindsWhatAScanFinds) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Range> ranges = any_ranges();
    const Threads threads = *rc::gen::element(Threads::kOwn, Threads::kAny);
    const Moment moment = {0, *rc::gen::inRange(0U, 2U), *rc::gen::inRange(0, 50)};
    std::vector<RangeNumber> expected;
    for (RangeNumber at = 0; at < ranges.size(); ++at) {
      const Range& range = ranges[at];
      const bool is_visible =
          threads == Threads::kAny || range.is_start_end || range.tid == moment.tid;
      if (is_visible && range.start <= moment.time && moment.time < range.end)
        expected.push_back(at);
    }
    const RangeIndex index(ranges, threads);
    std::vector<RangeNumber> found;
    index.for_each_around(moment, [&](RangeNumber range) { found.push_back(range); });
    std::ranges::sort(found);
    RC_ASSERT(found == expected);
    RC_ASSERT(index.innermost(moment) == (expected.empty() ? kNoRange : expected.back()));
  }));
}

TEST(RangeIndex, AnswersTheSameWhateverItWasAskedBefore) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Range> ranges = any_ranges();
    for (Range& range : ranges) range.is_helpers = *rc::gen::inRange(0, 4) == 0;
    const Threads threads =
        *rc::gen::element(Threads::kOwn, Threads::kAny, Threads::kOwnAndHelpers);
    const auto answer = [](const RangeIndex& index, const Moment& moment) {
      std::vector<RangeNumber> found = {index.innermost(moment)};
      index.for_each_around(moment, [&](RangeNumber range) { found.push_back(range); });
      return found;
    };
    const RangeIndex used(ranges, threads);
    for (int asked = 0; asked < 50; ++asked) {
      const Moment moment = {0, *rc::gen::inRange(0U, 3U), *rc::gen::inRange(-1, 66)};
      RC_ASSERT(answer(used, moment) == answer(RangeIndex(ranges, threads), moment));
    }
  }));
}

TEST(RangeIndex, AParentIsTheLastRangeThatHoldsItsChild) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Range> ranges = any_ranges();
    const RangeIndex index(ranges, Threads::kOwn);
    for (RangeNumber child = 0; child < ranges.size(); ++child) {
      RangeNumber expected = kNoRange;
      for (RangeNumber at = 0; at < child; ++at) {
        if ((ranges[at].is_start_end || ranges[at].tid == ranges[child].tid) &&
            ranges[at].end >= ranges[child].end)
          expected = at;
      }
      RC_ASSERT(index.parent_of(child) == expected);
    }
  }));
}

TEST(Glob, AgreesWithFnmatch) {
  EXPECT_TRUE(rc::check([] {
    std::string glob;
    for (int parts = *rc::gen::inRange(0, 6); parts > 0; --parts)
      glob += *rc::gen::element<std::string>("a", "b", "*", "?", "\\*");
    const auto text =
        *rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b', '*')));
    RC_ASSERT(base::matches_glob(glob, text) == (::fnmatch(glob.c_str(), text.c_str(), 0) == 0));
  }));
}

TEST(Api, NamesLoseTheirSuffixes) {
  EXPECT_EQ(plain_call_name("cudaLaunchKernel_ptsz_v7000"), "cudaLaunchKernel");
  EXPECT_EQ(plain_call_name("cuMemcpyDtoH_v2_ptds"), "cuMemcpyDtoH");
  EXPECT_EQ(plain_call_name("__cudaLaunchKernel_v13000"), "cudaLaunchKernel");
}

TEST(Api, NoCallThatMattersIsLeftOut) {
  const Api& cuda = *apis().front();
  for (const std::string_view call : cuda.calls) {
    const CallFacts facts = cuda.classify(call);
    const bool matters = !facts.waits.empty() || facts.is(Role::kLaunches) ||
                         facts.is(Role::kAllocates) || facts.is(Role::kUsesStream) ||
                         facts.is(Role::kHidesStream);
    EXPECT_FALSE(facts.is(Role::kUnknown)) << call;
    EXPECT_EQ(CallFacts::parse(facts.roles_text(), facts.waits).roles, facts.roles) << call;
    EXPECT_FALSE(matters && facts.is(Role::kIncidental)) << call;
  }
  EXPECT_THAT(cuda.calls, testing::IsSupersetOf({"cudaMalloc", "cuLaunchKernelEx"}));
}

}  // namespace
}  // namespace assay::run
