// What a worker does with frames that no honest member would send.
#include <gtest/gtest.h>

#include "control/fabric/shapes.h"
#include "proto/arp.h"
#include "tests/simulation/cluster.h"

namespace weft::test {
namespace {

constexpr std::array<EndpointAddress, 3> kHosts = {
    {{{0x0a000002}}, {{0x0a000003}}, {{0x0a000004}}}};
constexpr Signature kSum{Collective::kAllReduce, 0, DataType::kInt32, ReduceOp::kSum, 0, 1};

GroupPlan PlanOf(uint32_t job_id, uint32_t cid, uint32_t window,
                 std::vector<EndpointAddress> members) {
  return InTheSwitch({job_id, cid, window, 1024, std::chrono::minutes(1), 0, {}, kOpenPod},
                     std::move(members));
}

// Hosts 0 and 1 are group 1, and host 2 is group 2. Each has a port of its own.
class WorkerTest : public testing::Test {
 protected:
  WorkerTest() {
    EXPECT_TRUE(worker.AddPod({kOpenPod, false, true}).ok());
    for (const EndpointAddress host : kHosts) {
      auto port = std::make_unique<SimPort>(kSwitch.ip,
                                            [this](Wire wire) { sent.push_back(std::move(wire)); });
      ports.push_back(port.get());
      worker.ports().Add(std::move(port), host.ip);
      worker.AddMember(kOpenPod, host, "");
    }
    EXPECT_TRUE(worker.AddGroup(PlanOf(7, 1, 2, {kHosts[0], kHosts[1]})).ok());
    EXPECT_TRUE(worker.AddGroup(PlanOf(8, 2, 2, {kHosts[2]})).ok());
  }

  Wire Contribution(int host, const ChunkHeader& chunk, const Wire& payload = {1, 0, 0, 0}) {
    const Message message{ToRequest(chunk, payload.size()), {payload}};
    const uint16_t offset = next_psn[host]++;
    const PdsRequest request{.clear_psn_offset = static_cast<int16_t>(-1 - offset),
                             .psn = Psn(offset),
                             .spdcid = 1,
                             .target = {true, 0, true, offset}};
    return FrameOf({kHosts[host].ip, kSwitch, 1}, {request, &message});
  }

  // Returns the name of the drop that the frame caused, or "".
  std::string_view Feed(int port, const Wire& wire) {
    const DropCounters before = worker.Usage().drops;
    ports[port]->inbox.push_back(wire);
    worker.RunOnce(now);
    for (size_t i = 0; i < kDropNames.size(); ++i) {
      if (worker.Usage().drops.counts()[i] != before.counts()[i]) return kDropNames[i];
    }
    return "";
  }
  std::string_view Feed(int host, const ChunkHeader& chunk, const Wire& payload = {1, 0, 0, 0}) {
    return Feed(host, Contribution(host, chunk, payload));
  }

  std::vector<int> Results() {
    std::vector<int> results;
    for (const Wire& wire : sent) {
      if (HeaderIn<PdsRequest>(wire)) results.push_back(wire[kPayloadOffset]);
    }
    return results;
  }

  const Time now = Time() + std::chrono::hours(1);
  std::unique_ptr<HeapPool> pool = HeapPool::Create(8).value();
  Worker worker{{Star(3, {}), kSwitch, 3}, pool.get()};
  std::vector<SimPort*> ports;
  std::array<uint16_t, 3> next_psn{};
  std::vector<Wire> sent;
};

TEST_F(WorkerTest, AContributionCountsOnceEvenUnderANewPsn) {
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, kSum}, {5, 0, 0, 0}), "");
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, kSum}, {9, 0, 0, 0}), "stale_chunk");
  EXPECT_EQ(Results(), std::vector<int>());
  EXPECT_EQ(Feed(1, {7, 1, 1, 0, kSum}, {6, 0, 0, 0}), "");
  EXPECT_EQ(Feed(1, {7, 1, 1, 0, kSum}), "stale_chunk");
  EXPECT_EQ(Results(), (std::vector{11, 11}));
}

TEST_F(WorkerTest, OnlyAMemberContributesAndOnlyAsItself) {
  EXPECT_EQ(Feed(0, {7, 1, 1, 0, kSum}), "not_member");
  EXPECT_EQ(Feed(0, {7, 1, 300, 0, kSum}), "not_member");
  EXPECT_EQ(Feed(0, {8, 1, 0, 0, kSum}), "not_member");
  EXPECT_EQ(Feed(2, {7, 1, 0, 0, kSum}), "not_member");
  EXPECT_EQ(Feed(0, {7, 3, 0, 0, kSum}), "unknown_group");
  EXPECT_EQ(Feed(2, Contribution(0, {7, 1, 0, 0, kSum})), "spoofed_source");
  Wire elsewhere = Contribution(0, {7, 1, 0, 0, kSum});
  elsewhere[5] ^= 1;
  EXPECT_EQ(Feed(0, elsewhere), "not_for_us");
  EXPECT_EQ(worker.Usage().buffers, 0);
}

TEST_F(WorkerTest, MalformedChunksAreRefused) {
  Signature odd = kSum;
  odd.type = DataType{0x77};
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, odd}), "bad_chunk");
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, {Collective::kBarrier}}), "bad_chunk");
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, kSum}, Wire(3)), "bad_chunk");
  EXPECT_EQ(Feed(0, {7, 1, 0, 0, kSum}, Wire(1028)), "bad_chunk");
  EXPECT_EQ(Feed(0, {7, 1, 0, 2, kSum}), "early_chunk");
}

TEST_F(WorkerTest, ChunksOfUnequalLengthAreNeverFolded) {
  Feed(0, {7, 1, 0, 0, kSum}, Wire(1024));
  Feed(1, {7, 1, 1, 0, kSum}, Wire(4));
  const auto is_fault = [](const Wire& wire) { return wire.size() == FrameBytes(Fault::kBytes); };
  EXPECT_EQ(std::ranges::count_if(sent, is_fault), 2);
  EXPECT_EQ(worker.Usage().chunks_reduced, 0);
}

TEST_F(WorkerTest, AResultIsKeptUntilItHasBeenSent) {
  ports[2]->inbox.push_back(Contribution(2, {8, 2, 0, 0, kSum}));
  EXPECT_EQ(Feed(2, {8, 2, 0, 2, kSum}), "early_chunk");
}

TEST_F(WorkerTest, EveryResultIsSentEvenInTheWorstOrderWithNoAcks) {
  ASSERT_TRUE(worker.AddGroup(PlanOf(9, 3, 4, {kHosts[2]})).ok());
  for (const uint32_t chunk : {3, 0, 1, 2, 4, 5, 6, 8, 9, 10})
    EXPECT_EQ(Feed(2, {9, 3, 0, chunk, kSum}), "");
  EXPECT_EQ(Results().size(), 10);
}

TEST_F(WorkerTest, AnEmptyPoolDelaysAChunkAndLosesNothing) {
  std::array<Packet, 8> all;
  for (Packet& buffer : all) buffer = pool->Allocate();
  const Wire wire = Contribution(2, {8, 2, 0, 0, kSum});
  EXPECT_EQ(Feed(2, wire), "no_buffer");
  all[0].Reset();
  EXPECT_EQ(Feed(2, wire), "");
  EXPECT_EQ(Results(), std::vector{1});
}

TEST_F(WorkerTest, ARemovedPortLivesWhileASlotHoldsItsPacket) {
  Feed(0, {7, 1, 0, 0, kSum});
  worker.ports().Remove(0);
  EXPECT_EQ(worker.Usage().ports, 3);
  EXPECT_EQ(Feed(1, {7, 1, 1, 0, kSum}), "no_route");
  EXPECT_EQ(Results(), std::vector{2});
  EXPECT_EQ(worker.Usage().ports, 2);
}

TEST_F(WorkerTest, AnswersArpForItsOwnAddressOnly) {
  const std::string request =
      "ffffffffffff 020000000002 0806 0001080006040001 020000000002 0a000002 000000000000";
  EXPECT_EQ(Feed(0, FromHex(request + "0a000009")), "not_for_us");
  EXPECT_EQ(Feed(0, FromHex(request + "0a000001")), "");
  ASSERT_EQ(sent.size(), 1);
  EXPECT_EQ(ParseArp(sent[0])->sender_mac, VirtualMac(kSwitch.ip));
}

}  // namespace
}  // namespace weft::test
