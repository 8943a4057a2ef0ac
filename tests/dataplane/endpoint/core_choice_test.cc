#include "dataplane/endpoint/core_choice.h"

#include <gmock/gmock.h>

namespace weft {
namespace {

using std::chrono::microseconds;
using testing::ElementsAre;

// What it chooses once the traffic is steady. Core 1 is for streams, and core 2 for round trips.
std::vector<int> ChoiceFor(Duration between_polls, size_t completions, uint64_t bytes) {
  CoreChoice choice({1}, {2});
  std::vector<int> cpus;
  Time now = Time() + std::chrono::seconds(1);
  for (uint64_t poll = 1; poll < 5000; ++poll) {
    now += between_polls;
    if (choice.OnPoll(completions, poll * bytes)) cpus = choice.Choose(now);
  }
  return cpus;
}

TEST(CoreChoice, FollowsFastTrafficAndLeavesSlowTrafficToTheKernel) {
  EXPECT_THAT(ChoiceFor(microseconds(100), 1, 1 << 20), ElementsAre(1));
  EXPECT_THAT(ChoiceFor(microseconds(10), 32, 4000), ElementsAre(1));
  EXPECT_THAT(ChoiceFor(microseconds(5), 2, 400), ElementsAre(2));
  EXPECT_THAT(ChoiceFor(microseconds(100), 2, 400), ElementsAre());
  EXPECT_THAT(ChoiceFor(microseconds(8000), 1, 1 << 20), ElementsAre());
}

}  // namespace
}  // namespace weft
