// How a worker keeps its pods apart.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>

#include "control/fabric/shapes.h"
#include "dataplane/switch/usage_report.h"
#include "tests/simulation/cluster.h"
#include "tests/support/sealed_frames.h"

namespace weft::test {
namespace {

using testing::ElementsAre;

constexpr uint32_t kPlain = 2, kOtherPlain = 3, kSecret = 4, kOtherSecret = 5;
constexpr Signature kSum{Collective::kAllReduce, 0, DataType::kInt32, ReduceOp::kSum, 0, 1};
constexpr NodeId kHosts = 16;

EndpointAddress HostAt(uint32_t host, uint16_t endpoint = 0) {
  return {{kSwitch.ip.value + 1 + host}, static_cast<uint16_t>(kUetPort + endpoint)};
}

// Hosts 2 i and 2 i + 1 are of pod 2 + i, and each has a link of its own, as on shared memory.
class Pods : public testing::Test {
 protected:
  explicit Pods(const LinkModel& links = {})
      : worker({.topology = Star(kHosts, links), .address = kSwitch, .host_addresses = kHosts},
               nullptr) {
    worker.SetIncarnation(1);
    for (const uint32_t sdi : {kPlain, kOtherPlain, kSecret, kOtherSecret}) {
      EXPECT_TRUE(worker.AddPod({sdi, sdi >= kSecret}).ok());
      worker.SetKeys(sdi, KeysAt(sdi));
    }
    for (uint32_t host = 0; host < 8; ++host) Join(2 + host / 2, host);
  }

  SimPort& Join(uint32_t sdi, uint32_t host, const std::string& ticket = "aa") {
    worker.AddMember(sdi, HostAt(host), ticket);
    EXPECT_TRUE(worker.AdmitLink(HostAt(host).ip, ticket).ok());
    auto port = std::make_unique<SimPort>(
        kSwitch.ip, [this, host](Wire wire) { sent.emplace_back(host, std::move(wire)); });
    ports[host] = port.get();
    worker.AddLink(std::move(port), HostAt(host).ip, ticket);
    return *ports[host];
  }

  absl::Status AddGroup(uint32_t sdi, std::vector<EndpointAddress> children) {
    return worker.AddGroup(
        {sdi, sdi, 2, 1024, std::chrono::minutes(1), 0, {}, sdi, std::move(children), {kSwitch}});
  }

  // Rank 0's first chunk for the group of pod `job`, sealed in `sdi` under the key of `key`.
  Wire Chunk(EndpointAddress from, EndpointAddress to, uint32_t job, uint32_t sdi = 0,
             uint32_t key = 0) {
    const Wire payload(4, 1);
    const Message message{ToRequest({job, job, 0, 0, kSum}, payload.size()), {payload}};
    const Outbound packet{PdsRequest{.clear_psn_offset = -1,
                                     .spdcid = static_cast<uint16_t>(from.first_pdc() + 1),
                                     .target = {.syn = true}},
                          &message};
    Wire wire = sdi == 0 ? FrameOf({from.ip, to}, packet)
                         : SealedFrameOf({from.ip, to}, packet, sealer,
                                         *DomainWith(sdi, KeysAt(key != 0 ? key : sdi)));
    WriteMacs(VirtualMac(kSwitch.ip), {}, wire);
    return wire;
  }

  // Returns the name of the drop that the frame caused, or "".
  std::string_view Feed(SimPort& port, const Wire& wire) {
    const DropCounters before = worker.Usage().drops;
    sent.clear();
    port.inbox.push_back(wire);
    worker.RunOnce(now);
    const DropCounters after = worker.Usage().drops;
    const auto changed = std::ranges::mismatch(before.counts(), after.counts()).in1;
    return changed == before.counts().end() ? "" : kDropNames[changed - before.counts().begin()];
  }
  std::string_view Feed(uint32_t from, EndpointAddress to, uint32_t job = 0, uint32_t sdi = 0,
                        uint32_t key = 0) {
    return Feed(*ports[from], Chunk(HostAt(from), to, job, sdi, key));
  }

  Time now = Time() + std::chrono::hours(1);
  Worker worker;
  std::array<SimPort*, kHosts> ports{};
  std::vector<std::pair<uint32_t, Wire>> sent;
  Sealer sealer{2};
};

TEST_F(Pods, FramesAreForwardedOnlyWithinAPodAndInItsOwnForm) {
  EXPECT_EQ(Feed(0, HostAt(1)), "");
  EXPECT_EQ(sent.at(0).first, 1);
  EXPECT_EQ(Feed(0, HostAt(2)), "other_pod");
  EXPECT_EQ(Feed(0, HostAt(4), 0, kSecret), "other_pod");
  EXPECT_EQ(Feed(0, HostAt(1, 1)), "no_route");
  EXPECT_EQ(Feed(0, HostAt(1), 0, kPlain), "wrong_domain");
  EXPECT_EQ(Feed(4, HostAt(5)), "not_sealed");
  EXPECT_EQ(Feed(4, HostAt(5), 0, kOtherSecret), "wrong_domain");
  EXPECT_TRUE(sent.empty());

  // Under a key that the switch does not hold, so it cannot have looked inside.
  const Wire wire = Chunk(HostAt(4), HostAt(5), 0, kSecret, 99);
  EXPECT_EQ(Feed(*ports[4], wire), "");
  EXPECT_TRUE(std::ranges::equal(Bytes(sent.at(0).second).subspan(kIpSourceOffset),
                                 Bytes(wire).subspan(kIpSourceOffset)));
}

TEST_F(Pods, OnlyAPodsOwnKeyFormAndJobReachItsGroups) {
  ASSERT_TRUE(AddGroup(kSecret, {HostAt(4)}).ok() && AddGroup(kPlain, {HostAt(0)}).ok() &&
              AddGroup(kOtherPlain, {HostAt(2)}).ok());
  EXPECT_EQ(Feed(4, kSwitch, kSecret), "not_sealed");
  EXPECT_EQ(Feed(4, kSwitch, kSecret, kOtherSecret), "wrong_domain");
  EXPECT_EQ(Feed(4, kSwitch, kSecret, kSecret, kOtherSecret), "bad_icv");
  EXPECT_EQ(Feed(0, kSwitch, kPlain, kSecret), "wrong_domain");
  EXPECT_EQ(Feed(0, kSwitch, kSecret), "not_member");
  EXPECT_EQ(Feed(2, kSwitch, kPlain), "not_member");
  EXPECT_EQ(Feed(4, kSwitch, kSecret, kSecret), "new_start_psn");
  EXPECT_EQ(worker.Usage().chunks_reduced, 0);
  EXPECT_FALSE(AddGroup(kOtherSecret, {HostAt(6), HostAt(4)}).ok());
  EXPECT_FALSE(AddGroup(99, {HostAt(6)}).ok());
}

TEST_F(Pods, MembersOfSeveralPodsMayShareAnAddress) {
  worker.AddMember(kSecret, HostAt(0, 1), "");
  worker.AddMember(kPlain, HostAt(0, 2), "");
  ASSERT_TRUE(AddGroup(kSecret, {HostAt(0, 1)}).ok() && AddGroup(kPlain, {HostAt(0, 2)}).ok());
  EXPECT_EQ(Feed(0, HostAt(1)), "");
  EXPECT_EQ(Feed(0, HostAt(4), 0, kSecret), "");
  EXPECT_EQ(Feed(0, HostAt(2)), "other_pod");
  EXPECT_EQ(Feed(1, HostAt(0, 1)), "other_pod");
  EXPECT_EQ(Feed(*ports[0], Chunk(HostAt(0, 1), kSwitch, kSecret)), "not_sealed");
  worker.RemoveMember(HostAt(0, 2));
  EXPECT_EQ(Feed(*ports[0], Chunk(HostAt(0, 2), kSwitch, kPlain)), "no_pod");
  EXPECT_EQ(worker.Usage().chunks_reduced, 0);
}

TEST_F(Pods, ALinkNeedsItsMembersTicketAndMapsOnlyItsPodsResults) {
  worker.AddMember(kPlain, HostAt(8), "0123");
  worker.AddMember(kPlain, HostAt(9), "4567");
  worker.AddMember(kOtherPlain, HostAt(10), "89ab");
  worker.AddMember(kSecret, HostAt(11), "cdef");
  worker.AddMember(kPlain, HostAt(12), "");
  for (const char* ticket : {"", "012", "0124", "01234", "4567"}) {
    EXPECT_TRUE(absl::IsPermissionDenied(worker.AdmitLink(HostAt(8).ip, ticket).status()));
  }
  EXPECT_FALSE(worker.AdmitLink(HostAt(12).ip, "").ok());
  const std::shared_ptr<ShmPool> pool = worker.AdmitLink(HostAt(8).ip, "0123").value();
  EXPECT_EQ(worker.AdmitLink(HostAt(9).ip, "4567").value(), pool);
  EXPECT_NE(worker.AdmitLink(HostAt(10).ip, "89ab").value(), pool);
  EXPECT_EQ(worker.AdmitLink(HostAt(11).ip, "cdef").value(), nullptr);
  worker.RemovePod(kPlain);
  EXPECT_EQ(pool.use_count(), 1);
}

TEST_F(Pods, ARemovedMembersLinkIsDeadEvenWhenItsAddressIsGivenOutAgain) {
  ASSERT_TRUE(AddGroup(kPlain, {HostAt(0)}).ok());
  SimPort& kept = *ports[0];
  worker.RemoveMember(HostAt(0));
  EXPECT_EQ(Feed(0, HostAt(1)), "no_pod");
  EXPECT_EQ(Feed(0, kSwitch, kPlain), "no_pod");
  EXPECT_EQ(Feed(1, HostAt(0)), "no_route");

  Join(kOtherPlain, 0, "bb");
  EXPECT_EQ(Feed(kept, Chunk(HostAt(0), HostAt(2), 0)), "no_pod");
  EXPECT_EQ(Feed(0, HostAt(2)), "");
  EXPECT_EQ(Feed(0, kSwitch, kPlain), "other_pod") << "the old group is still there";
  worker.ports().Remove(0);
  EXPECT_EQ(Feed(2, HostAt(0)), "");
  EXPECT_EQ(sent.size(), 1);
}

TEST_F(Pods, AGroupSendsNothingToTheNextOwnerOfAnAddress) {
  ASSERT_TRUE(AddGroup(kPlain, {HostAt(0)}).ok());
  EXPECT_EQ(Feed(0, kSwitch, kPlain), "");
  const auto frames_sent_in_a_while = [&] {
    sent.clear();
    for (int turn = 0; turn < 3; ++turn) worker.RunOnce(now += std::chrono::seconds(2));
    return sent.size();
  };
  EXPECT_GT(frames_sent_in_a_while(), 0) << "its result is not acknowledged";
  Join(kOtherPlain, 0, "bb");
  EXPECT_EQ(frames_sent_in_a_while(), 0);
  EXPECT_GT(worker.NextDeadline(), now);
}

TEST_F(Pods, EachGetsTheSameShareOfATurnHoweverManyLinksItHas) {
  for (uint32_t host = 8; host < kHosts; ++host) Join(kPlain, host);
  for (uint32_t host = 8; host < kHosts; ++host) {
    ports[host]->inbox.resize(500, Chunk(HostAt(host), HostAt(1), 0));
  }
  ports[2]->inbox.resize(500, Chunk(HostAt(2), HostAt(3), 0));
  for (int turn = 0; turn < 4; ++turn) worker.RunOnce(now);
  EXPECT_EQ(std::ranges::count(sent, 1, &std::pair<uint32_t, Wire>::first), 256);
  EXPECT_EQ(std::ranges::count(sent, 3, &std::pair<uint32_t, Wire>::first), 256);
  for (uint32_t host = 8; host < kHosts; ++host) EXPECT_EQ(ports[host]->inbox.size(), 500 - 32);
}

TEST_F(Pods, TheSwitchWishesForARotationAndNeverRestartsItsCounter) {
  std::vector<uint64_t> counters;
  pollfd wished{worker.rotation_wished().fd(), POLLIN};
  for (int life = 0; life < 2; ++life) {
    worker.RemovePod(kSecret);
    ASSERT_TRUE(worker.AddPod({kSecret, true}).ok());
    worker.SetIncarnation(1);
    DomainKeys keys = KeysAt(kSecret);
    keys.rotate_after = 2;
    worker.SetKeys(kSecret, keys);
    Join(kSecret, 4);
    ASSERT_TRUE(AddGroup(kSecret, {HostAt(4)}).ok());
    for (int nacks = 0; nacks < 2; ++nacks) {
      EXPECT_EQ(poll(&wished, 1, 0), 0);
      Feed(4, kSwitch, kSecret, kSecret);
      counters.push_back(TssIn(sent.at(0).second).value_or(TssHeader()).counter);
    }
    EXPECT_EQ(poll(&wished, 1, 0), 1);
    EXPECT_THAT(worker.TakeRotationWishes(), ElementsAre(kSecret));
  }
  EXPECT_THAT(counters, ElementsAre(0, 1, 2, 3));
}

TEST(PodsBeforeAnIncarnation, CannotBeEncrypted) {
  Worker worker({Star(1, {}), kSwitch}, nullptr);
  EXPECT_TRUE(absl::IsFailedPrecondition(worker.AddPod({kSecret, true})));
  EXPECT_TRUE(worker.AddPod({kSecret, false}).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(worker.AddPod({kSecret, true})));
}

class PodsOnSlowLinks : public Pods {
 protected:
  PodsOnSlowLinks() : Pods({1e9, std::chrono::milliseconds(1)}) {}
  void RunFor(Duration duration) { worker.RunOnce(now += duration); }
};

TEST_F(PodsOnSlowLinks, AFrameOnItsWayDoesNotReachTheNextOwnerOfAnAddress) {
  Feed(0, HostAt(1));
  Feed(2, HostAt(3));
  Join(kSecret, 1, "bb");
  worker.RemovePod(kOtherPlain);
  RunFor(std::chrono::seconds(1));
  EXPECT_TRUE(sent.empty());
  EXPECT_EQ(worker.Usage().drops[Drop::kNoRoute] + worker.Usage().drops[Drop::kNoPod], 2);
  EXPECT_EQ(worker.Usage().buffers, 0);
}

TEST_F(PodsOnSlowLinks, TheReportNamesWhoIsMissingAndWhoseFramesWereDropped) {
  ASSERT_TRUE(AddGroup(kPlain, {HostAt(0), HostAt(1)}).ok());
  Feed(0, kSwitch, kPlain);
  Feed(0, HostAt(2));
  RunFor(std::chrono::seconds(1));
  control::SwitchUsage report;
  Report(UsageSnapshot(worker, now + std::chrono::seconds(2)), report);

  EXPECT_EQ(report.uptime_seconds(), 3);
  EXPECT_EQ(report.busy_seconds(), 1);
  ASSERT_EQ(report.groups_size(), 1);
  EXPECT_THAT(report.groups(0).missing_ranks(), ElementsAre(1));
  EXPECT_EQ(report.groups(0).waited_seconds(), 2);
  EXPECT_EQ(report.groups(0).call(), "all-reduce (sum of 1 int32)");
  ASSERT_EQ(report.pods_size(), 4);
  for (const control::PodUsage& pod : report.pods()) {
    EXPECT_EQ(pod.frames(), pod.sdi() == kPlain ? 2 : 0);
    EXPECT_EQ(pod.drops().count("other_pod"), pod.sdi() == kPlain ? 1 : 0);
  }
  ASSERT_EQ(report.hops_size(), 2 * kHosts);
  const control::HopUsage& uplink = report.hops(worker.forwarder().routes().UplinkOf(0));
  EXPECT_EQ(uplink.bytes(), FrameBytes(4));
  EXPECT_EQ(uplink.queues(3).name(), "collective");
  EXPECT_EQ(uplink.queues(3).bytes(), FrameBytes(4));
}

TEST(QueueBuffers, PodsThatFloodLeaveSomeAndNeverTakeWhatGroupsReserved) {
  QueueBuffers buffers(100);
  std::vector<Packet> held;
  const auto take_all = [&](uint32_t sdi, bool collective, size_t reserved = 0) {
    const std::unique_ptr<Pod> pod = Pod::Create({sdi}, {}).value();
    pod->reserved_buffers = reserved;
    const size_t before = held.size();
    while (Packet buffer = buffers.Allocate(*pod, collective, false)) {
      held.push_back(std::move(buffer));
    }
    return held.size() - before;
  };
  EXPECT_EQ(take_all(1, false), 12288);
  EXPECT_EQ(take_all(2, false), 6144);
  for (uint32_t sdi = 3; sdi < 40; ++sdi) take_all(sdi, true);
  EXPECT_EQ(take_all(40, true, 60), 60);
  EXPECT_EQ(take_all(41, true, 40), 40);
  held.clear();
  EXPECT_EQ(take_all(1, false), 12288);
}

}  // namespace
}  // namespace weft::test
