// Every verb in every mode at once, under seeded faults.
#include <gtest/gtest.h>

#include "control/fabric/shapes.h"
#include "tests/simulation/key_keeper.h"
#include "tests/simulation/message_node.h"
#include "tests/support/exchange.h"
#include "tests/support/seeds.h"
#include "tools/sim/virtual_fabric.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

class Party {
 public:
  void Start(uint64_t seed, int steps) {
    std::vector<weft_address> peers;
    for (const auto& node : nodes) peers.push_back(node->address());
    for (const auto& node : nodes) {
      const oracle::Exchange::Io io{
          static_cast<int>(exchanges_.size()), peers,
          [&messenger = node->messenger()](void* base, size_t length, uint32_t flags) {
            return messenger.Register({static_cast<uint8_t*>(base), length}, flags);
          },
          std::bind_front(&MessageNode::Post, node.get())};
      node->on_completion = std::bind_front(&oracle::Exchange::OnCompletion,
                                            &exchanges_.emplace_back(io, seed, steps));
    }
  }

  bool finished() const { return std::ranges::all_of(exchanges_, &oracle::Exchange::finished); }
  void ExpectPromisesKept() {
    for (oracle::Exchange& exchange : exchanges_) {
      EXPECT_EQ(exchange.Verdict(), "");
      EXPECT_TRUE(exchange.finished());
    }
  }

  std::vector<std::unique_ptr<MessageNode>> nodes;

 private:
  std::deque<oracle::Exchange> exchanges_;
};

// The parameter is the secure domain, or 0.
class Modes : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(, Modes, testing::Values(0, 9),
                         [](const auto& given) { return given.param == 0 ? "Crc" : "Sealed"; });

TEST_P(Modes, KeepTheirPromisesUnderLossDuplicationCorruptionReorderingAndStalls) {
  uint64_t resends = 0;
  for (const uint64_t seed : SeedsToRun(5)) {
    SCOPED_TRACE("WEFT_SEED=" + std::to_string(seed));
    Network network(seed, {0.05 * static_cast<double>(seed % 5), 0.05, 0.01, microseconds(10),
                           microseconds(seed % 3 * 40), seed % 7 == 0 ? 0.002 : 0});
    Party party;
    const NonceWatch nonces(network);
    KeyKeeper keeper(network, GetParam());
    const auto payload_bytes = static_cast<uint32_t>(kPayloadSizes[seed / 5 % 4]);
    for (uint32_t rank = 0; rank < 2 + seed % 2; ++rank) {
      party.nodes.push_back(std::make_unique<MessageNode>(
          network,
          EndpointAddress{{0x0a000001 + rank}, static_cast<uint16_t>(kUetPort + rank * 15)},
          Messenger::Config{{kJob, payload_bytes}}, GetParam()));
      keeper.Add(std::bind_front(&Station::SetKeys, &party.nodes.back()->station()));
    }
    party.Start(seed, 40);
    for (int stalls = 0; stalls < 3; ++stalls) {
      network.RunFor(network.UpTo(milliseconds(1)));
      network.Stall({0x0a000001 + static_cast<uint32_t>(network.random()() % 2)},
                    network.UpTo(milliseconds(500)));
    }
    keeper.RunUntil([&] { return party.finished(); }, GetParam() != 0 ? 1000 : 0, milliseconds(2));
    EXPECT_EQ(nonces.sealed_frames() > 0, GetParam() != 0);
    network.RunFor(std::chrono::seconds(2));  // For late duplicates.
    party.ExpectPromisesKept();
    resends += party.nodes[0]->station().Stats().sender.retransmissions;
    if (HasFailure()) return;
  }
  if (SeedsToRun(5).size() > 1) {
    EXPECT_GT(resends, 1000);
  }
}

struct FabricNode final : sim::VirtualFabric::Node {
  explicit FabricNode(MessageNode& wrapped) : node(wrapped) {}
  bool RunOnce(Time now) override { return node.RunOnce(now); }
  Time NextDeadline() const override { return node.NextDeadline(); }
  MessageNode& node;
};

TEST_P(Modes, KeepThemOnAFaultyClosUnderEveryCongestionControlAndSpraying) {
  uint64_t trims = 0;
  for (const uint64_t seed : SeedsToRun(16)) {
    SCOPED_TRACE("WEFT_SEED=" + std::to_string(seed));
    const double faults = 0.005 * static_cast<double>(seed % 4);
    Topology lab =
        Clos(2, 2, 2, {10e9, microseconds(1), microseconds(seed % 2 * 3), faults, faults, faults});
    lab.links[0].model.bits_per_second = 2e9;
    lab.congestion = static_cast<Congestion>(seed % 3);
    lab.paths = static_cast<Paths>(seed % 5);
    lab.trimming = seed % 7 != 0;
    sim::VirtualFabric fabric({lab, 4200, seed});
    Party party;
    std::deque<FabricNode> nodes;
    for (NodeId host = 0; host < lab.hosts; ++host) {
      TransportConfig transport = fabric.TransportOf(host);
      transport.sdi = GetParam();
      transport.incarnation = host;
      party.nodes.push_back(std::make_unique<MessageNode>(
          transport, Messenger::Config{.target = {kJob, 4096}, .seed = seed + host},
          fabric.PortOf(host)));
      party.nodes.back()->station().SetKeys(KeysAt(GetParam()));
      fabric.Attach(host, nodes.emplace_back(*party.nodes.back()));
      fabric.Wake(host, fabric.now());
    }
    party.Start(seed, 30);
    const Time give_up = fabric.now() + std::chrono::seconds(5);
    while (!party.finished() && fabric.now() < give_up && fabric.Step()) {
    }
    party.ExpectPromisesKept();
    trims += party.nodes[3]->station().Stats().sender.trims;
    if (HasFailure()) return;
  }
  if (SeedsToRun(16).size() > 1) {
    EXPECT_GT(trims, 100);
  }
}

}  // namespace
}  // namespace weft::test
