#include <random>

#include "tests/control/fabric_harness.h"

namespace weft::test {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::HasSubstr;

class PodsTest : public FabricHarness {
 protected:
  absl::Status Create(const std::string& name, const control::PodSettings& settings = {}) {
    control::PodChanges changes;
    changes.add_changes()->set_name(name);
    *changes.mutable_changes(0)->mutable_create() = settings;
    return fabric->ChangePods(now, changes);
  }

  // Later joins use it.
  uint32_t UseNewToken(const std::string& pod) {
    const control::IssuedToken token = fabric->IssueToken(now, pod).value();
    credentials.set_pod(pod);
    credentials.set_token(token.token());
    return token.id();
  }

  void StartPair(const control::PodSettings& settings = {}) {
    ASSERT_TRUE(Create("a", settings).ok());
    for (const uint32_t rank : {0, 1}) {
      UseNewToken("a");
      Join(rank + 1, rank, 2);
    }
    ASSERT_TRUE(last[1].has_formed());
  }

  uint64_t Revoke(uint32_t token) {
    control::Expulsion expulsion;
    expulsion.set_pod("a");
    expulsion.set_token(token);
    return fabric->Expel(now, expulsion).value();
  }

  control::Pod Show(const std::string& name = "a") { return fabric->GetPods(name)->pods(0); }
  std::string Sends(StreamId holder) {
    return keys[holder].slots(static_cast<int>(keys[holder].sending()));
  }
  bool Accepts(StreamId holder, const std::string& key) {
    return std::ranges::count(keys[holder].slots(), key) > 0;
  }
  bool Rotated(uint64_t generation) {
    return fabric->KeyOutcome("a", generation) == absl::OkStatus();
  }
};

TEST_F(PodsTest, OnlyItsOwnTokenOpensAPodAndNoTokenIsStored) {
  ASSERT_TRUE(Create("a").ok() && Create("b").ok());
  UseNewToken("a");
  for (const auto& [key, value] : disk)
    EXPECT_THAT(*value, Not(HasSubstr(credentials.token().substr(5))));
  for (const char* pod : {"b", "nowhere", kOpenPod}) {
    credentials.set_pod(pod);
    Join(1, 0, 1);
    EXPECT_THAT(Error(1), HasSubstr("WEFT_TOKEN is not one of its tokens")) << pod;
  }
  credentials.Clear();
  owner = false;
  Join(1, 0, 1);
  EXPECT_THAT(Error(1), HasSubstr("set WEFT_POD and WEFT_TOKEN"));
  EXPECT_TRUE(admitted.empty() && keys.empty() && attached.empty());
}

TEST_F(PodsTest, PodsShareNoGroupKeyJobIdOrAddress) {
  ASSERT_TRUE(Create("a").ok() && Create("b").ok());
  UseNewToken("a");
  Join(1, 0, 2);
  UseNewToken("b");
  Join(2, 1, 2);
  EXPECT_TRUE(last.empty());
  Join(3, 0, 2);
  EXPECT_EQ(last[3].formed().job_id(), Show("b").job_id());
  EXPECT_NE(Show("a").job_id(), Show("b").job_id());
  EXPECT_NE(Sends(1), Sends(2));

  End(kSwitchStream);
  hello.set_leases(false);
  Greet();
  Join(4, 0, 2, "here");
  Join(6, 1, 2, "here");
  Leave(4, 0);
  UseNewToken("a");
  Join(5, 0, 1, "here");
  EXPECT_EQ(admitted[attached[6].member()].port().udp_port(), kUetPort);
  EXPECT_EQ(admitted[attached[5].member()].port().udp_port(), kUetPort + 1);
}

TEST_F(PodsTest, APodTakesOnlyItsQuota) {
  control::PodSettings settings;
  settings.set_slots(5);
  settings.set_groups(2);
  StartPair(settings);
  EXPECT_EQ(last[1].formed().window(), 5);
  Join(3, 0, 1, "second");
  EXPECT_THAT(Error(3), HasSubstr("its groups hold 5 of its 5 slots"));
  Join(4, 0, 1, "third");
  EXPECT_THAT(Error(4), HasSubstr("its quota of groups is 2"));
  credentials.Clear();
  Join(5, 0, 1);
  EXPECT_EQ(last[5].formed().window(), 28);
}

TEST_F(PodsTest, ChangesAreAllOrNothing) {
  StartPair();
  control::PodChanges changes;
  changes.add_changes()->set_name("a");
  changes.mutable_changes(0)->mutable_remove();
  changes.add_changes()->set_name("a");
  changes.mutable_changes(1)->mutable_create()->set_slots(1 << 20);
  const Records before = disk;
  EXPECT_TRUE(absl::IsInvalidArgument(fabric->ChangePods(now, changes)));
  changes.mutable_changes(1)->mutable_create()->set_slots(7);
  disk_is_full = true;
  EXPECT_EQ(fabric->ChangePods(now, changes).message(), "the disk is full");
  EXPECT_FALSE(fabric->RotateKey(now, "a").ok() || fabric->IssueToken(now, "a").ok());
  Pass(seconds(5));
  EXPECT_TRUE(disk == before && last[1].has_formed() && Show().tokens_size() == 2);

  disk_is_full = false;
  EXPECT_TRUE(fabric->ChangePods(now, changes).ok());
  Pass({});
  EXPECT_THAT(Error(1), HasSubstr("the pod was deleted"));
  EXPECT_EQ(Reserved() + admitted.size() + installed.size() + Show().tokens_size(), 0);
  Restart();
  EXPECT_EQ(std::pair(Show().settings().slots(), Show().tokens_size()), std::pair(7U, 0));
}

TEST_F(PodsTest, NobodySendsUnderAKeyThatAnotherLacksWhereverTheControllerDies) {
  StartPair();
  const std::array<StreamId, 3> holders = {1, 2, kSwitchStream};
  on_keys = [&] {
    for (const StreamId from : holders) {
      for (const StreamId to : holders) ASSERT_TRUE(Accepts(to, Sends(from)));
    }
  };
  std::minstd_rand random;
  std::set<std::string> used = {Sends(1)};
  for (int round = 0; round < 200; ++round) {
    stopped = {1 + random() % 4};
    const uint64_t generation = fabric->RotateKey(now, "a").value();
    if (random() % 4 != 0) Pass(milliseconds(random() % 30));
    stopped.clear();
    Restart();
    Resume(1);
    Greet();
    Pass(milliseconds(random() % 1000));
    Resume(2);
    Pass(seconds(1));
    ASSERT_TRUE(Rotated(generation));
    ASSERT_TRUE(used.insert(Sends(1)).second);
    for (const StreamId holder : holders) ASSERT_TRUE(Accepts(holder, ""));
  }
  EXPECT_TRUE(last[1].has_formed() && last[2].has_formed());
}

TEST_F(PodsTest, AStoppedMemberDelaysOneRotationAndThenCatchesUp) {
  StartPair();
  stopped = {2};
  const uint64_t first = fabric->RotateKey(now, "a").value();
  Pass(seconds(1));
  EXPECT_FALSE(Rotated(first));
  Pass(seconds(2));
  const uint64_t second = fabric->RotateKey(now, "a").value();
  Pass(milliseconds(100));
  EXPECT_TRUE(Rotated(second));
  stopped.clear();
  control::MemberUp late;
  late.mutable_key_news()->set_version(keys[2].version() + 1);
  Say(2, late);
  EXPECT_EQ(Sends(2), Sends(1));
}

TEST_F(PodsTest, ARemovedMemberKnowsNoKeyThatStaysInUse) {
  StartPair();
  stopped = {1};
  fabric->RotateKey(now, "a").IgnoreError();
  Pass({});
  const uint64_t generation = Revoke(2);
  Pass(seconds(5));
  EXPECT_TRUE(Rotated(generation));
  for (const std::string& known : keys[2].slots()) EXPECT_FALSE(Accepts(kSwitchStream, known));
  EXPECT_EQ(Error(1), "rank 1 was removed from the pod");
  EXPECT_THAT(Error(2), HasSubstr("its token was revoked"));
  Join(3, 0, 1);
  EXPECT_THAT(Error(3), HasSubstr("not one of its tokens"));
}

TEST_F(PodsTest, ARevocationThatOnlyReachedTheDiskHoldsAfterARestart) {
  StartPair();
  const uint64_t generation = Revoke(2);
  Restart();
  Resume(1);
  Resume(2);
  Greet();
  Pass(seconds(1));
  EXPECT_EQ(last[2].end().error().code(), static_cast<int>(absl::StatusCode::kPermissionDenied));
  EXPECT_TRUE(Rotated(generation));
  EXPECT_FALSE(Accepts(kSwitchStream, Sends(2)));
}

TEST_F(PodsTest, KeysRotateOnScheduleAndWhenWorn) {
  control::PodSettings settings;
  settings.set_rotate_seconds(100);
  StartPair(settings);
  Pass(seconds(250));
  EXPECT_EQ(Show().key().generation(), 2);
  control::MemberUp wish;
  wish.mutable_key_news()->set_worn(true);
  wish.mutable_key_news()->set_version(keys[1].version());
  for (int twice = 0; twice < 2; ++twice) {
    Say(1, wish);
    Pass(seconds(5));
    EXPECT_EQ(Show().key().generation(), 3);
  }
}

TEST_F(PodsTest, PodsThatAreDueTogetherRotateOneAtATime) {
  ASSERT_TRUE(Create("a").ok() && Create("b").ok());
  now += std::chrono::hours(1);
  fabric->OnTime(now);
  EXPECT_EQ(Show("a").key().generation() + Show("b").key().generation(), 1);
  Pass({});
  EXPECT_EQ(Show("a").key().generation() + Show("b").key().generation(), 2);
}

TEST_F(PodsTest, ARestartKeepsWhatRunsAndRepeatsNoIncarnationOrAddress) {
  StartPair();
  const uint32_t reserved = Reserved();
  Restart();
  Join(3, 0, 1, "later");
  Greet();
  EXPECT_EQ(Reserved(), reserved + last[3].formed().window());
  EXPECT_GT(attached[3].member(), std::max(attached[2].member(), hello.incarnation()));
  EXPECT_THAT(attached[3].ip(), testing::Not(testing::AnyOf(attached[1].ip(), attached[2].ip())));

  attached[9] = attached[2];
  attached[9].set_ticket(attached[1].ticket());
  Resume(9);
  EXPECT_THAT(Error(9), HasSubstr("no longer in the fabric"));
  Resume(1);
  Pass(seconds(11));
  EXPECT_EQ(Error(1), "rank 1 left or died while the controller was away");
  EXPECT_EQ(Reserved(), last[3].formed().window());
}

TEST_F(PodsTest, AGroupSurvivesASwitchThatIsLateToARestartedController) {
  StartPair();
  Restart();
  Resume(1);
  Pass(seconds(30));
  Resume(2);
  Join(3, 0, 1);
  EXPECT_EQ(Error(3), "the fabric has no switch");
  Greet();
  Pass(seconds(30));
  EXPECT_TRUE(last[1].has_formed() && last[2].has_formed());
  EXPECT_EQ(Show().member_count(), 2);
}

TEST_F(PodsTest, AJobWithANewTokenIsNotTakenForTheOneThatWasRevoked) {
  ASSERT_TRUE(Create("a").ok());
  const uint32_t token = UseNewToken("a");
  Join(1, 0, 2);
  Revoke(token);
  UseNewToken("a");
  Join(2, 1, 2);
  Join(3, 0, 2);
  EXPECT_TRUE(last[2].has_formed());
}

TEST_F(PodsTest, NewsOfALeaverSurvivesARestart) {
  StartPair();
  Leave(1, 17);
  last.clear();
  Restart();
  Greet();
  Resume(2);
  EXPECT_EQ(last[2].end().from_chunk(), 17);
  Leave(2, 17);
  EXPECT_EQ(Reserved() + installed.size() + admitted.size(), 0);
}

}  // namespace
}  // namespace weft::test
