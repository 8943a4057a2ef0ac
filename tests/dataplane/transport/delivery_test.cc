#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "dataplane/transport/endpoint.h"
#include "tests/simulation/network.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::ElementsAre;

constexpr EndpointAddress kA{{0x0a000001}};
constexpr EndpointAddress kB{{0x0a000002}, kUetPort + 5};
constexpr Psn kStart(0xfffffff0);

// A bare endpoint, whose messages are numbers.
struct Talker final : Node, MessageSink {
  Talker(Network& network, EndpointAddress own, EndpointAddress other)
      : port(network.MakePort(own.ip)),
        endpoint({.address = own, .seed = own.ip.value, .fabric = {.paths = Paths::kOblivious}}),
        channel(endpoint.Open(other, {.start_psn = kStart})) {
    network.Attach(own.ip, *port, *this);
  }

  bool RunOnce(Time now) override {
    std::array<Packet, 8> packets;
    const size_t received = port->Receive(packets);
    for (Packet& packet : std::span(packets).first(received)) {
      Inbound inbound;
      MaybeDrop drop = Unseal(packet, inbound);
      if (!drop) drop = endpoint.OnPacket(now, inbound, packet, *this);
      if (drop) drops.Count(*drop);
    }
    while (posted < to_post && channel->Post({SesRequest{.request_length = 1024}, {payload}})) {
      ++posted;
    }
    std::array<Frame, 8> frames;
    const size_t sent = endpoint.PollTransmit(now, frames);
    port->Send(std::span(frames).first(sent));
    return received + sent > 0;
  }
  Time NextDeadline() const override {
    return posted < to_post && channel->idle() && !channel->failure() ? Time()
                                                                      : endpoint.NextDeadline();
  }
  void OnStall(Time now) override { endpoint.OnStall(now); }

  Verdict OnMessage(Time /*now*/, const weft::Delivery& delivery) override {
    if (busy) return Verdict::Refuse(Drop::kNoBuffer);
    delivered.push_back(delivery.header.message_id - 1);
    return Verdict::Store();
  }

  std::unique_ptr<SimPort> port;
  Endpoint endpoint;
  std::optional<Channel> channel;
  Wire payload = Wire(1024);
  uint64_t to_post = 0;
  uint64_t posted = 0;
  bool busy = false;
  std::vector<int> delivered;
  DropCounters drops;
};

class Delivery : public testing::Test {
 protected:
  Delivery() {
    network.tap = [this](const Wire& wire) {
      sent.push_back(wire);
      return !(drop && drop(wire));
    };
  }

  // Returns how long it took for them all to be acknowledged.
  Duration Send(uint64_t messages) {
    const Time start = network.now();
    a.to_post += messages;
    EXPECT_TRUE(network.RunUntil([&] { return a.posted == a.to_post && a.channel->idle(); }));
    return network.now() - start;
  }

  void DropFirstCopyOf(int message) {
    drop = [message](const Wire& wire) {
      const auto request = HeaderIn<PdsRequest>(wire);
      return request && request->psn == kStart + message && !request->retx;
    };
  }

  template <typename Header>
  std::vector<Header> Sent() {
    std::vector<Header> headers;
    for (const Wire& wire : sent) {
      if (const auto header = HeaderIn<Header>(wire)) headers.push_back(*header);
    }
    return headers;
  }

  // Sends B a request that A's own sender would not, and returns B's NACK.
  std::optional<NackCode> NackFor(const PdsRequest& request) {
    const Message message;
    sent.clear();
    network.Inject(FrameOf({kA.ip, kB, 1}, {request, &message}));
    network.RunFor(milliseconds(1));
    const std::vector<PdsNack> nacks = Sent<PdsNack>();
    return nacks.empty() ? std::nullopt : std::optional(nacks[0].code);
  }

  Network network{7, {}};
  Talker a{network, kA, kB};
  Talker b{network, kB, kA};
  std::vector<Wire> sent;
  std::function<bool(const Wire&)> drop;
};

TEST_F(Delivery, DataGoesOutWithSynUntilTheFirstAnswer) {
  EXPECT_EQ(Send(3), 2 * network.faults.delay);
  Send(1);
  const auto requests = Sent<PdsRequest>();
  ASSERT_EQ(requests.size(), 4);
  EXPECT_EQ(requests[2].target, (PdcTarget{.syn = true, .psn_offset = 2}));
  EXPECT_EQ(requests[3].target, PdcTarget{.dpdcid = Sent<PdsAck>()[0].spdcid});
  EXPECT_EQ(requests[3].psn + requests[3].clear_psn_offset, kStart + 2);
  EXPECT_THAT(b.delivered, ElementsAre(0, 1, 2, 3));
}

TEST_F(Delivery, AnyPacketOfTheFirstFlightOpensThePdc) {
  DropFirstCopyOf(0);
  Send(3);
  EXPECT_THAT(b.delivered, ElementsAre(1, 2, 0));
}

TEST_F(Delivery, ALostOnlyFirstPacketIsFoundByAnAckRequest) {
  DropFirstCopyOf(0);
  EXPECT_LT(Send(1), milliseconds(3));
  EXPECT_EQ(Sent<PdsControl>().at(0).type, ControlType::kAckRequest);
  EXPECT_EQ(Sent<PdsNack>().at(0).code, NackCode::kPacketNotReceived);
}

TEST_F(Delivery, AGapIsResentWithinTwoRoundTrips) {
  Send(1);
  DropFirstCopyOf(3);
  EXPECT_EQ(Send(6), 4 * network.faults.delay);
  EXPECT_EQ(a.endpoint.stats().retransmissions, 1);
  const PdsAck gap = Sent<PdsAck>().at(1);
  EXPECT_EQ(gap.cack_psn, kStart + 2);
  EXPECT_EQ(gap.cack_psn + gap.cc->sack_psn_offset, kStart);
  EXPECT_EQ(gap.cc->sack_bitmap, 0b1110111);
  EXPECT_EQ(gap.cc->nscc->ooo_count, 3);
  EXPECT_EQ(gap.cc->nscc->rcvd_bytes, (6 * (8 + 12 + 44 + 1024 + 4 + 40) + 255) / 256);
}

TEST_F(Delivery, ALostTailIsFoundByAProbe) {
  Send(1);
  DropFirstCopyOf(2);
  EXPECT_LT(Send(2), milliseconds(3));
  EXPECT_EQ(Sent<PdsControl>().at(0).type, ControlType::kProbe);
  DropFirstCopyOf(4);
  EXPECT_LT(Send(2), microseconds(100)) << "a path that has lost a packet is probed sooner";
}

TEST_F(Delivery, ALostBurstLongerThanASackAndThanWhatIsLeftOfTheWindowIsFound) {
  Send(1);
  drop = [](const Wire& wire) {
    const auto request = HeaderIn<PdsRequest>(wire);
    return request && !request->retx;
  };
  a.payload.resize(kMaxPayloadBytes);
  EXPECT_LT(Send(1000), seconds(1));
  EXPECT_EQ(b.delivered.size(), 1001);
}

TEST_F(Delivery, AcksThatSayNothingNewDoNotPutOffAProbe) {
  Send(1);
  const Wire old_ack = sent.at(1);
  DropFirstCopyOf(1);
  a.to_post = 2;
  for (int i = 0; i < 10; ++i) {
    network.Inject(old_ack);
    network.RunFor(milliseconds(1));
  }
  EXPECT_THAT(b.delivered, ElementsAre(0, 1));
}

TEST_F(Delivery, ALostAckCausesNoRetransmission) {
  Send(1);
  bool dropped = false;
  drop = [&](const Wire& wire) { return HeaderIn<PdsAck>(wire) && !std::exchange(dropped, true); };
  Send(1);
  EXPECT_EQ(a.endpoint.stats().retransmissions, 0);
  EXPECT_THAT(b.delivered, ElementsAre(0, 1));
}

TEST_F(Delivery, APeerThatIgnoresProbesIsServedByTheTimeout) {
  Send(1);
  drop = [](const Wire& wire) {
    const auto request = HeaderIn<PdsRequest>(wire);
    return HeaderIn<PdsControl>(wire) || (request && !request->retx);
  };
  EXPECT_GE(Send(1), milliseconds(200));
  EXPECT_THAT(b.delivered, ElementsAre(0, 1));
}

TEST_F(Delivery, AStallOfEitherEndCausesNoRetransmission) {
  Send(1);
  network.Stall(kB.ip, milliseconds(150));
  Send(50);
  a.to_post += 50;
  network.RunFor(microseconds(1));
  network.Stall(kA.ip, seconds(20));
  Send(0);
  EXPECT_EQ(b.delivered.size(), 101);
  EXPECT_EQ(a.endpoint.stats().retransmissions, 0);
}

TEST_F(Delivery, ReorderingIsLearnedAndStopsLookingLikeLoss) {
  network.faults.jitter = microseconds(100);
  Send(3000);
  const uint64_t while_learning = a.endpoint.stats().retransmissions;
  Send(10'000);
  EXPECT_LT(a.endpoint.stats().retransmissions - while_learning, 100);
}

TEST_F(Delivery, AcksAreCoalescedAndEachPacketHasItsOwnEntropy) {
  Send(1);
  sent.clear();
  Send(255);
  EXPECT_LE(Sent<PdsAck>().size(), 3);
  std::set<uint16_t> entropy;
  for (const Wire& wire : sent) entropy.insert(LoadBe<uint16_t>(wire, kUdpOffset));
  EXPECT_EQ(entropy.size(), 255) << "and ACKs echo them";
}

TEST_F(Delivery, AMarkIsEchoedAtOnce) {
  Send(1);
  PdsRequest request = Sent<PdsRequest>()[0];
  request.psn = kStart + 1;
  request.target = {.dpdcid = Sent<PdsAck>()[0].spdcid};
  request.ack_requested = false;
  const Message message;
  Wire wire = FrameOf({kA.ip, kB, 1}, {request, &message});
  Envelope envelope;
  ASSERT_FALSE(ParseEnvelope(wire, wire.size(), envelope));
  envelope.traffic_class = kEcnMarked;
  WriteEnvelope(envelope, wire);
  network.Inject(wire);
  network.RunFor(microseconds(1));
  EXPECT_TRUE(Sent<PdsAck>().at(1).marked);
}

TEST_F(Delivery, AnIdleSenderClears) {
  Send(2);
  network.RunFor(seconds(10));
  const auto controls = Sent<PdsControl>();
  ASSERT_EQ(controls.size(), 1);
  EXPECT_EQ(controls[0].type, ControlType::kClearCommand);
  EXPECT_EQ(Psn(controls[0].payload), kStart + 1);
  EXPECT_EQ(a.NextDeadline(), kNever);
}

TEST_F(Delivery, ARefusedMessageIsNackedAndComesAgain) {
  b.busy = true;
  a.to_post = 1;
  network.RunFor(milliseconds(10));
  EXPECT_EQ(Sent<PdsNack>().at(0).code, NackCode::kNoResource);
  EXPECT_LE(Sent<PdsNack>().size(), 10);
  b.busy = false;
  Send(0);
  EXPECT_THAT(b.delivered, ElementsAre(0));
}

TEST_F(Delivery, ClosingEndsBothDirectionsAndADelayedSynDoesNotReopen) {
  b.to_post = 2;
  Send(2);
  const Wire first = sent[0];
  network.faults.loss = 0.5;
  a.channel->Disconnect(network.now());
  ASSERT_TRUE(
      network.RunUntil([&] { return a.channel->disconnected() && b.channel->disconnected(); }));
  EXPECT_FALSE(a.channel->Post({}));
  network.Inject(first);
  network.RunFor(seconds(1));
  EXPECT_THAT(b.delivered, ElementsAre(0, 1));
}

TEST_F(Delivery, ATargetThatLostItsStateFailsTheChannel) {
  Send(1);
  b.channel.reset();
  EXPECT_EQ(b.endpoint.pdcs_in_use(), 0);
  b.channel.emplace(*b.endpoint.Open(kA, {}));
  Send(1);
  EXPECT_EQ(a.channel->failure(), NackCode::kInvalidDpdcid);
}

TEST_F(Delivery, BadRequestsGetTheNacksOfTheSpecification) {
  Send(1);
  const uint16_t own = Sent<PdsRequest>()[0].spdcid;
  const auto other = static_cast<uint16_t>(own ^ 1);
  const PdcTarget target{.dpdcid = Sent<PdsAck>()[0].spdcid};
  const Psn next = kStart + 1;
  EXPECT_EQ(NackFor({.psn = next, .spdcid = own, .target = {.dpdcid = 9}}),
            NackCode::kInvalidDpdcid);
  EXPECT_EQ(NackFor({.psn = next, .spdcid = other, .target = target}),
            NackCode::kPdcHeaderMismatch);
  EXPECT_EQ(NackFor({.ordered = true, .psn = next, .spdcid = own, .target = target}),
            NackCode::kPdcModeMismatch);
  EXPECT_EQ(NackFor({.psn = next + 1024, .spdcid = own, .target = target}),
            NackCode::kPsnOutsideWindow);
  EXPECT_EQ(NackFor({.spdcid = other, .target = {.syn = true, .psn_offset = 2000}}),
            NackCode::kInvalidSyn);
  for (uint32_t start = 1; start <= 3; ++start) {
    EXPECT_EQ(NackFor({.psn = Psn(start), .spdcid = other, .target = {.syn = true}}), std::nullopt);
  }
  EXPECT_EQ(NackFor({.psn = Psn(4), .spdcid = other, .target = {.syn = true}}),
            NackCode::kNoPdcAvailable);
}

TEST_F(Delivery, StrangersAndImpossibleAcksAreCountedDrops) {
  Send(1);
  PdsAck ack = Sent<PdsAck>()[0];
  ack.cack_psn = kStart + 5;
  network.Inject(FrameOf({kB.ip, kA, 1}, {ack}));
  network.Inject(FrameOf({{0x0a000009}, kA, 1}, {ack}));
  network.Inject(FrameOf({kB.ip, kA, 1}, {PdsUud{}}));
  network.RunFor(milliseconds(1));
  EXPECT_EQ(a.drops[Drop::kStaleAck], 1);
  EXPECT_EQ(a.drops[Drop::kUnknownPeer], 1);
  EXPECT_EQ(a.drops[Drop::kUnsupported], 1);
}

TEST(DeliverySeeds, EveryMessageArrivesExactlyOnce) {
  constexpr int kMessages = 2500;
  std::vector<int> all(kMessages);
  std::iota(all.begin(), all.end(), 0);
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Network network(seed, {0.02 * static_cast<double>(seed), 0.1, 0.01, microseconds(10),
                           microseconds(seed % 2 * 300), 0.002});
    Talker a(network, kA, kB);
    Talker b(network, kB, kA);
    a.to_post = kMessages;
    ASSERT_TRUE(network.RunUntil([&] { return a.posted == kMessages && a.channel->idle(); }))
        << seed;
    network.RunFor(seconds(1));
    std::sort(b.delivered.begin(), b.delivered.end());
    EXPECT_EQ(b.delivered, all) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weft::test
