#include "tests/control/fabric_harness.h"

namespace weft::test {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;

TEST(Admission, ChunksFitTheSmallestMtu) {
  for (const auto& [mtu, chunk] :
       {std::pair(9000, 8192), {8280, 8192}, {8279, 4096}, {1500, 1024}}) {
    const std::vector members = {PortWith(9000), PortWith(mtu)};
    EXPECT_EQ(SizeGroup(PortWith(9000), members)->chunk_bytes, chunk);
  }
  EXPECT_FALSE(SizeGroup(PortWith(1000), std::vector{PortWith(9000)}).ok());
}

TEST(Admission, TheWindowShrinksToWhatThePortsHold) {
  EXPECT_EQ(SizeGroup(PortWith(9000, 320'000), std::vector(8, PortWith(9000)))->window, 4);
}

using FabricTest = FabricHarness;

TEST_F(FabricTest, TheWindowShrinksToWhatTheSwitchHolds) {
  for (uint32_t rank = 0; rank < 99; ++rank) Join(rank + 1, rank, 99);
  EXPECT_EQ(last[1].formed().window(), 10);
  EXPECT_EQ(Status().switches(0).buffers_reserved(), 1000);
  Join(100, 0, 1, "other");
  EXPECT_THAT(Error(100), HasSubstr("2 of its 0 free buffers"));
}

TEST_F(FabricTest, AGroupFormsWhenItsLastRankIsReadyAndItsNameIsThenFree) {
  Join(1, 1, 2);
  EXPECT_FALSE(last[1].has_formed());
  Join(2, 0, 2);
  Join(3, 0, 1);
  EXPECT_EQ(last[1].formed().cid(), last[2].formed().cid());
  EXPECT_THAT(installed, testing::UnorderedElementsAre(testing::Key(last[1].formed().cid()),
                                                       testing::Key(last[3].formed().cid())));
}

TEST_F(FabricTest, ALeaverEndsOnlyLaterCallsAndTheLastOneFreesTheSlots) {
  Join(1, 0, 2);
  Join(2, 1, 2);
  Leave(1, 17);
  Pass(seconds(100));
  EXPECT_EQ(last[2].end().from_chunk(), 17);
  EXPECT_THAT(Error(2), HasSubstr("rank 0 left"));
  EXPECT_EQ(installed.size(), 1);
  Leave(2, 17);
  EXPECT_EQ(Reserved() + installed.size() + Status().groups_size(), 0);
}

TEST_F(FabricTest, ADeathFailsItsOwnGroupAndFreesItsSlotsAtOnce) {
  for (uint32_t rank = 0; rank < 3; ++rank) Join(rank + 1, rank, 3);
  Join(9, 0, 1, "other");
  End(2);
  Pass(seconds(1));
  EXPECT_EQ(Error(1), "rank 1 died");
  EXPECT_EQ(last[3].end().from_chunk(), 0);
  EXPECT_TRUE(last[9].has_formed());
  EXPECT_EQ(Reserved(), last[9].formed().window());
}

TEST_F(FabricTest, TheFirstCauseIsTheOneThatEverybodyHears) {
  Join(1, 0, 2);
  Join(2, 1, 2);
  control::MemberUp up;
  up.mutable_failed()->set_code(9);
  up.mutable_failed()->set_message("ranks disagree");
  Say(1, up);
  Leave(1, 5);
  EXPECT_TRUE(last[2].has_formed());
  Pass(seconds(1));
  EXPECT_EQ(Error(2), "ranks disagree");
}

TEST_F(FabricTest, AFullSwitchRefusesUntilAGroupLeaves) {
  for (StreamId stream = 1; stream <= 3; ++stream) Join(stream, 0, 1);
  EXPECT_THAT(Error(3), HasSubstr("no room"));
  Leave(1, 1);
  Join(4, 0, 1);
  EXPECT_TRUE(last[4].has_formed());
}

TEST_F(FabricTest, AMemberCannotMoveItsGroupToAChunkThatOverflows) {
  Join(1, 0, 1);
  control::MemberUp up;
  up.set_stuck(last[1].formed().cid());
  Say(1, up);
  up.mutable_halted()->set_round(last[1].halt().round());
  up.mutable_halted()->set_first_missing(INT64_MAX);
  Say(1, up);
  EXPECT_EQ(last[1].formed().first_chunk(), int64_t{1} << 62);
}

TEST_F(FabricTest, RanksThatNeverJoinAreNamed) {
  Join(1, 1, 4);
  Pass(seconds(59));
  EXPECT_EQ(Error(1), "");
  Pass(seconds(1));
  EXPECT_THAT(Error(1), HasSubstr("waited for ranks 0, 2-3"));
}

TEST_F(FabricTest, ALateRankHearsWhyTheGroupFailedToFormAndARetrySucceeds) {
  Join(1, 0, 2);
  End(1);
  Join(2, 1, 2);
  EXPECT_EQ(Error(2), "rank 0 died");
  Join(3, 1, 2);
  Join(4, 0, 2);
  EXPECT_TRUE(last[3].has_formed());
}

TEST_F(FabricTest, NobodyWaitsForARankThatTheLauncherSawEnd) {
  control::RankExit exit;
  exit.set_job("world");
  exit.set_rank(2);
  exit.set_how("exited with status 0");
  ASSERT_TRUE(fabric->OnRankExit(now, exit, true).ok());
  Join(1, 0, 3);
  EXPECT_EQ(Error(1), "rank 2 exited with status 0 before the group formed");
  Join(2, 0, 2, "pair");
  EXPECT_EQ(Error(2), "") << "a rank that is done may have no part in this group";
  exit.set_rank(1);
  exit.set_how("was killed by SIGKILL");
  exit.set_failed(true);
  ASSERT_TRUE(fabric->OnRankExit(now, exit, true).ok());
  Pass({});
  EXPECT_EQ(Error(2), "rank 1 of the job was killed by SIGKILL before the group formed");
}

TEST_F(FabricTest, BadJoinsAreExplained) {
  Join(1, 0, 3);
  Join(2, 1, 2);
  EXPECT_THAT(Error(1), HasSubstr("rank 1 says 2, but rank 0 said 3"));
  EXPECT_EQ(Error(2), Error(1));
  Join(3, 0, 2, "twice");
  Join(4, 0, 2, "twice");
  EXPECT_THAT(Error(3), HasSubstr("two processes joined as rank 0"));
  Join(5, 0, 257);
  EXPECT_THAT(Error(5), HasSubstr("1 to 256 ranks"));
}

TEST_F(FabricTest, TheDeathOfTheSwitchHaltsItsGroupsAndAnotherLabEndsThem) {
  Join(1, 0, 1);
  End(kSwitchStream);
  EXPECT_EQ(last[1].halt().cause().message(), "the switch at 10.0.0.1:4793 died");
  Join(2, 0, 1);
  EXPECT_EQ(Error(2), "the fabric has no switch");
  hello.mutable_port()->set_mtu(1500);
  Greet();
  EXPECT_THAT(Error(1), HasSubstr("another lab has taken its place"));
  Leave(1, 0);
  EXPECT_EQ(Status().groups_size() + Reserved(), 0);
}

}  // namespace
}  // namespace weft::test
