#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include "proto/fault.h"
#include "tests/simulation/network.h"
#include "tests/support/sealed_frames.h"

namespace weft::test {

// Edits a frame's headers and repairs its CRC or its ICV, as a member of its pod could, so that the
// damage reaches the state machines. A sealed frame may also be left as a forgery.
inline void Damage(Wire& wire, FuzzedDataProvider& input) {
  const bool sealed = TssIn(wire).has_value();
  for (int edits = input.ConsumeIntegralInRange(1, 6); edits > 0; --edits) {
    const size_t last =
        std::min<size_t>(wire.size(), kPayloadOffset + kTssBytes + Fault::kBytes) - 1;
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
  if (sealed) {
    if (input.ConsumeIntegral<uint8_t>() < 224) RepairIcv(wire);
    return;
  }
  const size_t covered = wire.size() - kCrcBytes;
  StoreBe<uint32_t>(wire, covered, Crc32c({}, Bytes(wire).first(covered).subspan(kIpSourceOffset)));
}

// Loses some of the network's frames, and adds damaged copies of others.
inline void Sabotage(Network& network, FuzzedDataProvider& input) {
  network.tap = [&](const Wire& wire) {
    const auto choice = input.ConsumeIntegral<uint8_t>();
    if (choice % 4 == 1) {
      Wire damaged = wire;
      Damage(damaged, input);
      network.Inject(damaged);
    }
    return choice < 200;
  };
}

}  // namespace weft::test
