// What someone on the wire, who holds no key, can and cannot do to an encrypted pod.
#include <gtest/gtest.h>

#include "tests/simulation/cluster.h"
#include "tests/simulation/key_keeper.h"
#include "tests/simulation/message_node.h"

namespace weft::test {
namespace {

using std::chrono::seconds;

constexpr uint32_t kPod = 5;
constexpr EndpointAddress kA{{0x0a000001}, kUetPort + 3};
constexpr EndpointAddress kB{{0x0a000002}};

bool Contains(const std::vector<Wire>& capture, Bytes needle) {
  return std::ranges::any_of(capture, [&](const Wire& wire) {
    return std::search(wire.begin(), wire.end(), needle.begin(), needle.end()) != wire.end();
  });
}

void Record(Network& network, std::vector<Wire>& capture) {
  network.tap = [&](const Wire& wire) {
    capture.push_back(wire);
    return true;
  };
}

void Replay(Network& network, std::vector<Wire> capture) {
  for (Wire& wire : capture) {
    network.Inject(std::move(wire));
    network.RunFor(std::chrono::microseconds(20));
  }
  network.RunFor(seconds(1));
}

GroupPlan PlanIn(uint32_t sdi) {
  GroupPlan plan = SmallPlan();
  plan.sdi = sdi;
  return plan;
}

TEST(Eavesdropper, FindsATensorOnlyInAPlaintextPod) {
  for (const bool encrypted : {false, true}) {
    Cluster cluster(1);
    cluster.AddPod(kPod, encrypted);
    std::vector<Wire> capture;
    Record(cluster.network(), capture);
    // With one rank, the result is the same tensor.
    const ScriptedCall call{.type = oracle::Type::kInt32, .count = 1024};
    EXPECT_EQ(cluster.AddGroup(1, PlanIn(kPod), {call}).size(), 1);
    ASSERT_TRUE(cluster.RunUntilFinished());
    Wire tensor(4096);
    oracle::Tensors{call.type, call.op, 1, 1}.Fill(0, tensor.data(), call.count);
    for (size_t at = 0; at < tensor.size(); at += 16) {
      EXPECT_EQ(Contains(capture, Bytes(tensor).subspan(at, 16)), !encrypted) << at;
    }
  }
}

TEST(SecureStart, CostsOneRefusedPacketEachWayAndNoRetransmission) {
  Cluster cluster(1);
  cluster.AddPod(kPod, true);
  SimRank& rank = *cluster.AddGroup(1, PlanIn(kPod), {{.count = 5000}})[0];
  ASSERT_TRUE(cluster.RunUntilFinished());
  const StationStats stats = rank.host().station().Stats();
  const WorkerUsage usage = cluster.worker().Usage();
  EXPECT_EQ(stats.drops[Drop::kNewStartPsn], 1);
  EXPECT_EQ(usage.drops[Drop::kNewStartPsn], 1);
  EXPECT_EQ(stats.sender.retransmissions + usage.retransmissions + rank.wrong(), 0);
}

// Each time with the same seed, addresses, ids and keys.
TEST(Replay, OpensNothingOnceTheGroupIsGoneOrTheSwitchHasRestarted) {
  std::vector<Wire> capture;
  const auto expect_no_effect = [&](Cluster& cluster) {
    cluster.network().tap = [](const Wire& /*wire*/) { return false; };
    const uint64_t reduced = cluster.worker().Usage().chunks_reduced;
    Replay(cluster.network(), capture);
    const WorkerUsage usage = cluster.worker().Usage();
    EXPECT_EQ(usage.chunks_reduced, reduced);
    EXPECT_EQ(usage.connections, 1) << "only its own, to the rank";
    EXPECT_GT(usage.drops[Drop::kNewStartPsn], 2);
  };
  Cluster cluster(1);
  cluster.AddPod(kPod, true);
  Record(cluster.network(), capture);
  SimRank& rank = *cluster.AddGroup(1, PlanIn(kPod), {{.count = 5000}})[0];
  ASSERT_TRUE(cluster.RunUntilFinished() && cluster.TearDown());

  const EndpointAddress address = rank.host().station().transport().address;
  cluster.worker().RemovePod(kPod);
  cluster.AddPod(kPod, true);
  cluster.worker().AddMember(kPod, address, "");
  GroupPlan plan = PlanIn(kPod);
  plan.cid = plan.job_id = 1;
  ASSERT_TRUE(cluster.worker().AddGroup(InTheSwitch(plan, {address})).ok());
  expect_no_effect(cluster);

  Cluster restarted(1, {}, Incarnation{2} << 32);
  restarted.AddPod(kPod, true);
  restarted.AddGroup(1, PlanIn(kPod), {});
  expect_no_effect(restarted);
}

TEST(Replay, AndFlippedBitsChangeNothingInARunningGroup) {
  Cluster cluster(1);
  Network& network = cluster.network();
  cluster.AddPod(kPod, true);
  std::vector<Wire> capture;
  network.tap = [&](const Wire& wire) {
    capture.push_back(wire);
    // Replays are answered, so one for every frame would never end.
    if (network.Chance(0.5)) network.Inject(capture[network.random()() % capture.size()]);
    Wire flipped = wire;
    flipped[kUdpOffset + 8 + network.random()() % (wire.size() - kEnvelopeBytes)] ^= 0x10;
    network.Inject(flipped);
    return true;
  };
  const auto ranks =
      cluster.AddGroup(3, PlanIn(kPod), std::vector(20, ScriptedCall{.count = 9000}));
  ASSERT_TRUE(cluster.RunUntilFinished());
  for (SimRank* rank : ranks) {
    EXPECT_EQ(rank->calls_done(), 20);
    EXPECT_EQ(rank->wrong(), 0);
  }
  EXPECT_GT(cluster.worker().Usage().drops[Drop::kBadIcv], 2000);
  EXPECT_GT(cluster.worker().Usage().drops[Drop::kDuplicate], 200);
}

class SealedMessages : public testing::TestWithParam<weft_mode> {
 protected:
  std::unique_ptr<MessageNode> Start(EndpointAddress address, Incarnation incarnation) {
    SimPort& port = *ports.emplace_back(network.MakePort(address.ip));
    auto node = std::make_unique<MessageNode>(
        TransportConfig{.address = address, .sdi = kPod, .incarnation = incarnation},
        Messenger::Config{{kJob, 1024}}, port);
    network.Attach(address.ip, port, *node);
    node->station().SetKeys(KeysAt(kPod));
    return node;
  }
  uint64_t Expose(MessageNode& node) {
    return node.messenger().Register(memory, WEFT_READABLE | WEFT_WRITABLE);
  }
  void Write(uint64_t key, uint8_t value) {
    Wire data(memory.size(), value);
    a->Post({.verb = WEFT_WRITE,
             .mode = GetParam(),
             .peer = ToHandle(kB),
             .buffer = data.data(),
             .length = data.size(),
             .key = key});
    network.RunFor(seconds(1));
    ASSERT_EQ(memory, data);
  }

  Network network{1, {}};
  Wire memory = Wire(3000);
  std::vector<std::unique_ptr<SimPort>> ports;
  std::unique_ptr<MessageNode> a = Start(kA, 1);
  std::unique_ptr<MessageNode> b = Start(kB, 2);
};
INSTANTIATE_TEST_SUITE_P(Reliable, SealedMessages, testing::Values(WEFT_RUD, WEFT_ROD));

TEST_P(SealedMessages, ACaptureIsNeverDeliveredAgain) {
  std::vector<Wire> capture;
  Record(network, capture);
  const uint64_t key = Expose(*b);
  Write(key, 1);
  Write(key, 2);
  network.tap = nullptr;
  const Wire zeros(memory.size());
  std::ranges::fill(memory, 0);

  Replay(network, capture);
  EXPECT_EQ(memory, zeros) << "while the PDC is open";
  a->station().endpoint().Disconnect(network.now());
  network.RunFor(seconds(2));
  ASSERT_TRUE(a->station().endpoint().disconnected());
  Replay(network, capture);
  EXPECT_EQ(memory, zeros) << "once it is closed";
  b = Start(kB, 3);
  ASSERT_EQ(Expose(*b), key);
  Replay(network, capture);
  EXPECT_EQ(memory, zeros) << "once it is forgotten";
  EXPECT_EQ(b->station().endpoint().pdcs_in_use(), 0);
}

TEST_P(SealedMessages, APdcHearsOnlyTheLifeOfThePeerThatOpenedIt) {
  const uint64_t key = Expose(*b);
  Write(key, 1);
  // The next packets, with the right ids and PSNs, as if an earlier process had sealed them.
  std::vector<Wire> earlier;
  network.tap = [&](const Wire& wire) {
    const std::unique_ptr<SecureDomain> domain = DomainWith(kPod, KeysAt(kPod));
    Wire copy = wire;
    Packet packet(copy, *ports[0], nullptr);
    packet.Disown();  // It is not the port's.
    Envelope envelope;
    Inbound inbound;
    if (ParseEnvelope(copy, copy.size(), envelope) || domain->Open(envelope, packet, inbound)) {
      ADD_FAILURE();
    } else if (const auto* header = std::get_if<SesRequest>(&inbound.ses.header)) {
      const Message message{*header, {inbound.payload}};
      Sealer sealer(99, earlier.size());
      earlier.push_back(SealedFrameOf({kA.ip, kB}, {inbound.pds.header, &message}, sealer,
                                      *DomainWith(kPod, KeysAt(kPod))));
    }
    return false;
  };
  Wire data(8, 2);
  a->Post({.verb = WEFT_WRITE,
           .mode = GetParam(),
           .peer = ToHandle(kB),
           .buffer = data.data(),
           .length = data.size(),
           .key = key});
  network.RunFor(std::chrono::microseconds(100));
  ASSERT_EQ(earlier.size(), 1);
  Replay(network, earlier);
  EXPECT_EQ(memory[0], 1);
  EXPECT_EQ(b->station().Stats().drops[Drop::kPdcMismatch], 1);
  network.tap = nullptr;
  network.RunFor(seconds(5));
  EXPECT_EQ(memory[0], 2);
}

TEST_P(SealedMessages, ARestartedTargetFailsTheCallAndDoesNotHangIt) {
  const uint64_t key = Expose(*b);
  Write(key, 1);
  b = Start(kB, 3);
  a->Post({.verb = WEFT_WRITE, .mode = GetParam(), .peer = ToHandle(kB), .key = key});
  network.RunFor(seconds(1));
  ASSERT_EQ(a->completions.size(), 2);
  EXPECT_NE(a->completions[1].result, WEFT_OK);
}

}  // namespace
}  // namespace weft::test
