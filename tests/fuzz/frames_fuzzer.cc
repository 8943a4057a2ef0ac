// Damages the frames of a running group and repairs their CRCs, so that the damage reaches every
// parser and state machine of the switch and of the ranks. The results may then be anything, but
// nothing may crash, spin or leak.
#include <fuzzer/FuzzedDataProvider.h>

#include "tests/simulation/cluster.h"

namespace weft::test {
namespace {

void Damage(Wire& wire, FuzzedDataProvider& input) {
  for (int edits = input.ConsumeIntegralInRange(1, 6); edits > 0; --edits) {
    const size_t last = std::min<size_t>(wire.size(), kPayloadOffset + Fault::kBytes) - 1;
    wire[input.ConsumeIntegralInRange(kIpSourceOffset, last)] ^= input.ConsumeIntegral<uint8_t>();
  }
  Envelope envelope{.destination_mac = LoadMac(wire, 0),
                    .traffic_class = input.ConsumeIntegral<uint8_t>(),
                    .source = {LoadBe<uint32_t>(wire, kIpSourceOffset)},
                    .destination = {LoadBe<uint32_t>(wire, kIpDestinationOffset)},
                    .destination_port = LoadBe<uint16_t>(wire, kUdpOffset + 2)};
  if (input.ConsumeBool())
    wire.resize(kEnvelopeBytes + kCrcBytes + input.ConsumeIntegralInRange(0, 1200));
  envelope.datagram_bytes = wire.size() - kEnvelopeBytes;
  WriteEnvelope(envelope, wire);
  const size_t covered = wire.size() - kCrcBytes;
  StoreBe<uint32_t>(wire, covered, Crc32c({}, Bytes(wire).first(covered).subspan(kIpSourceOffset)));
}

void FuzzGroup(FuzzedDataProvider& input) {
  Cluster cluster(1);
  GroupPlan plan = SmallPlan();
  plan.deadline = std::chrono::milliseconds(20);
  const auto group =
      cluster.AddGroup(2, plan, {{.count = 1300}, {Collective::kBarrier}, {.count = 3}});
  cluster.network().tap = [&](const Wire& wire) {
    const auto choice = input.ConsumeIntegral<uint8_t>();
    if (choice % 4 == 1) {
      Wire damaged = wire;
      Damage(damaged, input);
      cluster.network().Inject(damaged);
    }
    return choice < 200;
  };
  cluster.network().RunFor(std::chrono::milliseconds(30));
  group[0]->host().member().channel().Disconnect(cluster.network().now());
  cluster.network().RunFor(std::chrono::milliseconds(10));
  cluster.worker().RemoveGroup(1);
  const WorkerUsage usage = cluster.worker().Usage();
  if (usage.slots + usage.buffers + usage.connections != 0) std::abort();
}

}  // namespace
}  // namespace weft::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  weft::test::FuzzGroup(input);
  return 0;
}
