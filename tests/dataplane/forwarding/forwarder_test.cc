#include "dataplane/forwarding/forwarder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "control/fabric/shapes.h"
#include "dataplane/base/heap_pool.h"
#include "tests/support/frames.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;
using std::chrono::nanoseconds;

constexpr IpAddress kSwitch{0x0a000000};
constexpr Time kStart = Time() + std::chrono::hours(1);
constexpr size_t kFrameBytes = 1226;  // With the 24 B round it, 10 us at 1 Gb/s.

class Fabric {
 public:
  struct Arrival {
    Duration after;
    Envelope envelope;
    Wire datagram;
  };

  // A base RTT of 200 us is a BDP of 20 frames at 1 Gb/s.
  explicit Fabric(Topology lab, uint64_t seed = 1)
      : forwarder((lab.base_rtt = microseconds(200), lab),
                  {{kSwitch, lab.hosts, lab.hosts}, 1500, false}, seed, *pool_) {}

  // A `from` of -1 is the aggregator.
  void Send(int from, int to, Dscp dscp, uint16_t entropy = 0) {
    Packet packet = pool_->Allocate();
    packet.Narrow(0, kFrameBytes);
    std::ranges::fill(packet.bytes(), 0);
    packet.bytes()[kEnvelopeBytes] = first_byte;
    forwarder.Enter(kStart,
                    {{.traffic_class = TrafficClass(dscp, kEcnCapable),
                      .source = {kSwitch.value + 1 + from},
                      .destination = {kSwitch.value + 1 + to},
                      .source_port = entropy,
                      .datagram_bytes = kFrameBytes - kEnvelopeBytes},
                     std::move(packet)},
                    pod);
  }
  void Flood(int frames, int from, int to, Dscp dscp) {
    for (int i = 0; i < frames; ++i) Send(from, to, dscp, i);
  }

  std::vector<Arrival> Drain() {
    std::vector<Arrival> arrivals;
    for (Time now; (now = forwarder.NextDeadline()) != kNever;) {
      for (Relayed frame; forwarder.PollExit(now, frame);) {
        arrivals.push_back(
            {now - kStart, frame.envelope, Wire(frame.datagram().begin(), frame.datagram().end())});
      }
    }
    EXPECT_EQ(pool_->in_use(), 0);
    return arrivals;
  }

 private:
  std::unique_ptr<HeapPool> pool_ = HeapPool::Create(20'000).value();

 public:
  Forwarder forwarder;
  // Of the frames that are sent next.
  uint32_t pod = 0;
  uint8_t first_byte = 0;
};

// Only the link of host 0 has a rate.
Topology Bottleneck() {
  Topology lab = Star(3, {});
  lab.links[0].model.bits_per_second = 1e9;
  return lab;
}

template <typename Predicate>
ptrdiff_t Count(const std::vector<Fabric::Arrival>& arrivals, Predicate predicate) {
  return std::ranges::count_if(arrivals, predicate, &Fabric::Arrival::envelope);
}

TEST(Forwarder, EachHopAddsItsSerialisationAndItsDelay) {
  Fabric fabric(Clos(2, 1, 1, {1e9, microseconds(3)}));
  fabric.Flood(3, 0, 1, Dscp::kNoTrim);
  const auto arrivals = fabric.Drain();
  EXPECT_EQ(arrivals.at(0).after, microseconds(4 * 13));
  EXPECT_EQ(arrivals.at(2).after, microseconds(4 * 13 + 20));
  EXPECT_EQ(arrivals[0].envelope.ttl, 61);
}

TEST(Forwarder, RoundingDoesNotBendAFastLinksRate) {
  Topology lab = Bottleneck();
  lab.links[0].model.bits_per_second = 800e9;  // 12.5 ns a frame.
  Fabric fabric(lab);
  fabric.Flood(1000, 1, 0, Dscp::kNoTrim);
  EXPECT_NEAR(fabric.Drain().back().after.count(), 12'500, 1);
}

TEST(Forwarder, AFullQueueTrimsAtOneBdpAndResendsAtOneAndAHalf) {
  for (const auto& [dscp, whole] :
       {std::pair(Dscp::kTrimmable, 21), std::pair(Dscp::kTrimmableResend, 31)}) {
    Fabric fabric(Bottleneck());
    fabric.Flood(50, 1, 0, dscp);
    const auto arrivals = fabric.Drain();
    ASSERT_EQ(arrivals.size(), 50);
    EXPECT_EQ(Count(arrivals, &Envelope::trimmed), 50 - whole);
    const Fabric::Arrival& trimmed = arrivals[1];  // It overtakes the data that waits.
    EXPECT_EQ(trimmed.datagram.size(), 16);
    Wire head(kEnvelopeBytes);
    WriteEnvelope(trimmed.envelope, head);
    EXPECT_EQ(head[kIpTrafficClassOffset], 18 << 2 | kEcnCapable);
    EXPECT_EQ(LoadBe<uint16_t>(head, 16), 20 + 24);
    EXPECT_EQ(LoadBe<uint16_t>(head, kUdpOffset + 4), kFrameBytes - 34) << "the UDP length stays";
  }
}

TEST(Forwarder, TrimmingKeepsATssHeaderTooAndEachQueueCountsWhatItDid) {
  Fabric fabric(Bottleneck());
  fabric.first_byte = 0x0c;
  fabric.Flood(50, 1, 0, Dscp::kTrimmable);
  fabric.Flood(100, 1, 0, Dscp::kNoTrim);
  const auto arrivals = fabric.Drain();
  EXPECT_EQ(arrivals.at(1).datagram.size(), 32);
  const auto& queues =
      fabric.forwarder.egress(fabric.forwarder.routes().UplinkOf(0) ^ 1)->counters();
  const QueueCounters& data = queues[Egress::kForwarded];
  EXPECT_EQ(data.trims, 29);
  EXPECT_EQ(data.frames, 101);
  EXPECT_EQ(data.dropped_bytes, 20 * kFrameBytes);
  EXPECT_EQ(data.deepest_bytes, 100 * kFrameBytes);
  EXPECT_EQ(data.marked_bytes, Count(arrivals, &Envelope::ecn_marked) * kFrameBytes);
  EXPECT_EQ(queues[Egress::kTrimmed].bytes, 29 * (kEnvelopeBytes + 32));
}

TEST(Forwarder, OnePodsFloodNeitherStarvesNorTrimsAnothers) {
  for (const Dscp flood : {Dscp::kControl, Dscp::kTrimmable, Dscp::kNoTrim}) {
    Fabric fabric(Bottleneck());
    fabric.Flood(500, 1, 0, flood);
    fabric.pod = 1;
    fabric.Flood(14, 2, 0, Dscp::kTrimmable);
    size_t own_bytes = 0;
    size_t flood_bytes = 0;
    for (const Fabric::Arrival& arrival : fabric.Drain()) {
      if (own_bytes == 14 * WireBytes(kFrameBytes)) break;
      const bool own = arrival.envelope.source.value == kSwitch.value + 3;
      (own ? own_bytes : flood_bytes) += WireBytes(arrival.envelope.frame_bytes());
    }
    EXPECT_EQ(own_bytes, 14 * WireBytes(kFrameBytes));
    EXPECT_NEAR(flood_bytes, own_bytes, kMaxFrameBytes);
  }
}

TEST(Forwarder, PodsThatComeAndGoLoseNoFrame) {
  Topology lab = Bottleneck();
  lab.links[1].model.jitter = microseconds(12'000);
  lab.links[1].model.delay = microseconds(1);
  Fabric fabric(lab);
  for (uint16_t frame = 0; frame < 1000; ++frame) {
    fabric.pod = frame % 50;
    fabric.Send(1, 0, Dscp::kNoTrim);
  }
  EXPECT_EQ(fabric.Drain().size(), 1000);
}

TEST(Forwarder, WhatMayNotBeTrimmedIsDroppedAtFiveBdp) {
  Fabric fabric(Bottleneck());
  fabric.Flood(150, 1, 0, Dscp::kNoTrim);
  EXPECT_EQ(fabric.Drain().size(), 101);
  EXPECT_EQ(fabric.forwarder.drops()[Drop::kQueueFull], 49);
}

TEST(Forwarder, MarksFollowTheQueueThatAFrameLeavesBehind) {
  Fabric fabric(Bottleneck());
  fabric.Flood(60, 1, 0, Dscp::kNoTrim);
  const auto arrivals = fabric.Drain();
  for (size_t i = 1; i < arrivals.size(); ++i) {
    const size_t behind = arrivals.size() - 1 - i;
    if (behind <= 4 || behind >= 16) {
      EXPECT_EQ(arrivals[i].envelope.ecn_marked(), behind >= 16) << i;
    }
  }
}

TEST(Forwarder, ControlGoesFirstAndCollectivesShareWithAFlood) {
  Fabric fabric(Bottleneck());
  fabric.Flood(100, 1, 0, Dscp::kNoTrim);
  fabric.Flood(10, -1, 0, Dscp::kNoTrim);
  fabric.Send(2, 0, Dscp::kControl);
  auto arrivals = fabric.Drain();
  EXPECT_EQ(arrivals[1].envelope.dscp(), Dscp::kControl);
  arrivals.resize(22);
  EXPECT_EQ(Count(arrivals, [](const Envelope& envelope) { return envelope.source == kSwitch; }),
            10);
  arrivals.resize(12);
  EXPECT_NEAR(Count(arrivals, [](const Envelope& envelope) { return envelope.source == kSwitch; }),
              5, 1);
}

TEST(Forwarder, FaultsHaveTheirSharesAndFollowTheSeed) {
  Topology lab = Star(2, {});
  lab.links[0].model = {
      .jitter = microseconds(5), .loss = 0.1, .corruption = 0.05, .duplication = 0.2};
  const auto run = [&](uint64_t seed) {
    Fabric fabric(lab, seed);
    fabric.Flood(10'000, 1, 0, Dscp::kNoTrim);
    std::vector<uint16_t> order;
    int damaged = 0;
    for (const Fabric::Arrival& arrival : fabric.Drain()) {
      order.push_back(arrival.envelope.source_port);
      damaged += arrival.datagram != Wire(arrival.datagram.size()) ? 1 : 0;
      EXPECT_LE(arrival.after, microseconds(5));
    }
    EXPECT_NEAR(fabric.forwarder.drops()[Drop::kLinkLoss], 1000, 120);
    EXPECT_NEAR(order.size(), 9000 * 1.2, 250);
    EXPECT_NEAR(damaged, 450, 90);
    return order;
  };
  EXPECT_EQ(run(1), run(1));
  EXPECT_NE(run(1), run(2));
}

TEST(Forwarder, AFrameWhoseTtlRunsOutIsCounted) {
  Fabric fabric(Clos(2, 1, 1, {}));
  for (const uint8_t ttl : {3, 4}) {
    Envelope envelope{
        .source = {kSwitch.value + 1}, .destination = {kSwitch.value + 2}, .ttl = ttl};
    EXPECT_EQ(fabric.forwarder.Pass(kStart, envelope, {}), ttl == 4);
  }
  EXPECT_EQ(fabric.forwarder.drops()[Drop::kTtlExpired], 1);
}

TEST(Routes, EcmpIsStableEvenAndOnShortestPaths) {
  const Topology lab = Clos(4, 6, 2, {});
  const Routes routes(lab);
  const Routes again(lab);
  std::map<std::string, int> flows_by_spine;
  for (uint16_t entropy = 0; entropy < 6000; ++entropy) {
    const uint64_t flow = FlowOf({.source = {1}, .destination = {8}, .source_port = entropy});
    std::vector<std::string> path;
    for (NodeId at = 0; at != 7; path.push_back(lab.nodes[at])) {
      ASSERT_EQ(routes.Next(at, 7, flow), again.Next(at, 7, flow));
      at = routes.FarEnd(routes.Next(at, 7, flow));
    }
    ASSERT_THAT(path,
                testing::ElementsAre("leaf0", testing::StartsWith("spine"), "leaf3", "host7"));
    ++flows_by_spine[path[1]];
  }
  EXPECT_EQ(flows_by_spine.size(), 6);
  for (const auto& [spine, flows] : flows_by_spine) EXPECT_NEAR(flows, 1000, 120) << spine;
  EXPECT_EQ(lab.nodes[routes.centre()], "spine0");
}

TEST(Survey, TheBaseRttIsThatOfAFullPacketOnTheLongestPath) {
  const Topology lab = Clos(8, 4, 4, {100e9, microseconds(1)});
  // Four links, each with 2 us of delay, 4222 B of data and 114 B of ACK.
  EXPECT_EQ(Survey(lab, Routes(lab), {{}, 4200, false}).base_rtt, nanoseconds(9388));
  EXPECT_EQ(Survey(lab, Routes(lab), {{}, 4200, true}).base_rtt, nanoseconds(1'009'388));
  EXPECT_FALSE(Survey(lab, Routes(lab), {{}, 4200, true, true}).trimming);
}

}  // namespace
}  // namespace weft::test
