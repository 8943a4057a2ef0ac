// The simulator beside the published results of htsim, the UEC's own, and on scenarios of ours.
#include <gtest/gtest.h>

#include <set>

#include "control/fabric/shapes.h"
#include "tools/sim/collective.h"
#include "tools/sim/flows.h"

namespace weft::sim {
namespace {

using std::chrono::microseconds;

constexpr uint64_t kMiB = 1 << 20;
constexpr LinkModel kLink{100e9, microseconds(1)};

Traffic Incast(NodeId senders, uint64_t bytes, NodeId first = 8) {
  Traffic traffic;
  for (NodeId i = 0; i < senders; ++i)
    traffic.flows.push_back({.source = first + i, .bytes = bytes, .id = i + 1});
  return traffic;
}

Traffic Permutation(NodeId hosts, NodeId per_leaf, uint64_t bytes = 8 * kMiB) {
  Traffic traffic;
  for (NodeId i = 0; i < hosts; ++i) {
    traffic.flows.push_back({i, (i + per_leaf * (1 + i % per_leaf)) % hosts, {}, bytes, i + 1});
  }
  return traffic;
}

Topology WithSlowUplink(Topology lab) {
  for (Topology::Link& link : lab.links) {
    const std::set names = {lab.nodes[link.ends[0].node], lab.nodes[link.ends[1].node]};
    if (names == std::set<std::string>{"leaf0", "spine0"}) link.model.bits_per_second /= 4;
  }
  return lab;
}

struct Result {
  double slowest_us = 0;
  double of_ideal = 0;
  uint64_t trims = 0;
};

Result Simulate(const Topology& lab, const Traffic& traffic, uint64_t seed = 1,
                Mode mode = Mode::kRud) {
  const Outcome outcome = RunFlows({lab, 4200, seed}, traffic, mode).value();
  EXPECT_EQ(outcome.wrong, 0);
  const double seconds = Seconds(std::ranges::max(outcome.spans, {}, &Outcome::Span::end).end);
  return {seconds * 1e6, seconds / Seconds(outcome.ideal.value()), outcome.trims};
}

Result MedianOfThree(const Topology& lab, const Traffic& traffic) {
  std::array results = {Simulate(lab, traffic, 1), Simulate(lab, traffic, 2),
                        Simulate(lab, traffic, 3)};
  std::ranges::sort(results, {}, &Result::slowest_us);
  return results[1];
}

TEST(Reference, EveryIncastIsWithinFivePercentWithFewTrims) {
  struct Row {
    NodeId senders;
    uint64_t bytes;
    bool trimming;
    Congestion congestion;
    double slowest_us;
    double trims;
  };
  for (const Row& row : {Row{1, kMiB, true, Congestion::kNscc, 94, 0},
                         Row{8, kMiB, true, Congestion::kNscc, 697, 288},
                         Row{32, kMiB, true, Congestion::kNscc, 2761, 1581},
                         Row{32, 8 * kMiB, true, Congestion::kNscc, 21856, 3628},
                         Row{8, kMiB, false, Congestion::kNscc, 707, 0},
                         Row{32, kMiB, true, Congestion::kRccc, 2763, 1071},
                         Row{32, kMiB, true, Congestion::kBoth, 2763, 1071}}) {
    Topology lab = Clos(16, 8, 8, kLink);
    lab.trimming = row.trimming;
    lab.congestion = row.congestion;
    const Traffic traffic = Incast(row.senders, row.bytes);
    const Result result = row.bytes > kMiB ? Simulate(lab, traffic) : MedianOfThree(lab, traffic);
    EXPECT_NEAR(result.slowest_us, row.slowest_us, 0.05 * row.slowest_us);
    EXPECT_LE(result.trims, 1.5 * row.trims + 50) << row.slowest_us;
  }
}

TEST(Reference, PermutationsAreNearTheIdealWithTheDefaultSpraying) {
  const Result even = Simulate(Clos(8, 4, 4, kLink), Permutation(32, 4));
  EXPECT_NEAR(even.slowest_us / even.of_ideal, 2048 * 0.33776 + 9.05, 0.1) << "the ideal";
  EXPECT_LE(even.of_ideal, 1.10);
  EXPECT_LE(even.trims, 1.5 * 12 + 50);
  const Result slow = Simulate(WithSlowUplink(Clos(8, 4, 4, kLink)), Permutation(32, 4));
  EXPECT_NEAR(slow.slowest_us / slow.of_ideal, 2048 * 0.33776 * 4 / 3.25 + 9.05, 0.1)
      << "the ideal";
  EXPECT_LE(slow.of_ideal, 1.15);
  EXPECT_LE(slow.trims, 1.5 * 367 + 50);
}

TEST(Reference, AnIncastThatOverflowsEvenTheTrimmedQueueEndsOnTime) {
  EXPECT_LE(Simulate(Clos(16, 8, 8, kLink), Incast(120, kMiB / 2)).of_ideal, 1.07);
}

TEST(Reference, MoreSendersThanAQueueHoldsPacketsPaceThemselves) {
  const Result result = Simulate(Star(513, kLink), Incast(512, 100'000, 1));
  EXPECT_LE(result.of_ideal, 1.15);
  EXPECT_LE(result.trims, 3 * 512 * 25);
}

TEST(Simulator, TheIdealIsOfTheLinksInUse) {
  Topology lab = Star(9, kLink);
  lab.links[4].model = {10e6, microseconds(500)};
  EXPECT_NEAR(Simulate(lab, Incast(1, kMiB)).of_ideal, 1, 0.01);
  EXPECT_NEAR(Simulate(lab, Incast(1, 1)).of_ideal, 1, 0.01);
}

TEST(Simulator, AHostWithMorePeersThanConnectionsIsRefused) {
  EXPECT_TRUE(absl::IsInvalidArgument(
      RunFlows({Star(2100, kLink), 4200, 1}, Incast(2048, 1), Mode::kRud).status()));
}

TEST(Reference, LinksThatHoldFewPacketsDoAsWell) {
  for (const double bits_per_second : {1e9, 10e9, 25e9}) {
    const Topology lab = Clos(8, 4, 4, {bits_per_second, microseconds(1)});
    EXPECT_LE(Simulate(lab, Permutation(32, 4)).of_ideal, 1.10) << bits_per_second;
    EXPECT_LE(Simulate(lab, Incast(16, kMiB)).of_ideal, 1.05) << bits_per_second;
  }
}

TEST(Reference, OnePathPerFlowCollidesAndBlindSprayingSuffersFromASlowUplink) {
  Topology lab = Clos(8, 4, 4, kLink);
  EXPECT_GT(Simulate(lab, Permutation(32, 4, kMiB), 1, Mode::kRod).of_ideal, 1.8);
  lab.paths = Paths::kEcmp;
  EXPECT_GT(Simulate(lab, Permutation(32, 4, kMiB)).of_ideal, 1.8);
  lab.paths = Paths::kOblivious;
  EXPECT_GT(Simulate(WithSlowUplink(lab), Permutation(32, 4, 2 * kMiB)).of_ideal, 1.8);
}

TEST(Simulator, ASeedDecidesEverything) {
  const Topology lab = Clos(4, 2, 4, {100e9, microseconds(1), microseconds(1), 0.001});
  EXPECT_EQ(Simulate(lab, Incast(8, kMiB), 5).slowest_us,
            Simulate(lab, Incast(8, kMiB), 5).slowest_us);
  EXPECT_NE(Simulate(lab, Incast(8, kMiB), 5).slowest_us,
            Simulate(lab, Incast(8, kMiB), 6).slowest_us);
}

TEST(Simulator, TriggersStartFlowsWhenOthersEnd) {
  const Traffic traffic = ParseTraffic(
                              "Nodes 4\nConnections 4\nTriggers 2\n"
                              "0->1 start 0 size 100000 send_done_trigger 1\n"
                              "2->3 start 0 size 900000 send_done_trigger 1\n"
                              "1->2 trigger 1 size 5000 recv_done_trigger 2\n"
                              "2->0 trigger 2 size 1\n"
                              "trigger id 1 barrier count 2\ntrigger id 2 oneshot\n",
                              "t.cm")
                              .value();
  const auto spans = RunFlows({Star(4, kLink), 4200, 1}, traffic, Mode::kRud).value().spans;
  EXPECT_EQ(spans[2].start, spans[1].end);
  EXPECT_GT(spans[3].start, spans[2].start);
  EXPECT_LT(spans[3].start, spans[2].end) << "the receiver has it before the sender knows";
}

TEST(Simulator, AnAllReduceIsRightAndFillsItsLinks) {
  for (const Congestion congestion : {Congestion::kNscc, Congestion::kRccc, Congestion::kBoth}) {
    Topology lab = Star(8, kLink);
    lab.congestion = congestion;
    const Outcome outcome = RunAllReduce({lab, 4200, 1}, {8, 2 * kMiB}).value();
    EXPECT_EQ(outcome.wrong, 0);
    EXPECT_NEAR(Seconds(outcome.spans[0].end), 2 * kMiB * 8 / 90e9, 15e-6);
    lab = Clos(4, 2, 2, {100e9, microseconds(1), microseconds(1), 0.01, 0.01, 0.01});
    lab.congestion = congestion;
    EXPECT_EQ(RunAllReduce({lab, 4200, 1}, {8, kMiB}).value().wrong, 0);
  }
}

}  // namespace
}  // namespace weft::sim
