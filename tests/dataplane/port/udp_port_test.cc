#include "dataplane/port/udp_port.h"

#include <gtest/gtest.h>

#include "dataplane/base/heap_pool.h"
#include "dataplane/port/sleep.h"
#include "tests/support/frames.h"

namespace weft::test {
namespace {

constexpr IpAddress kLoopback{0x7f000001};

class UdpLink : public testing::Test {
 protected:
  // Sends messages of these sizes in one burst, and expects the same ones with valid CRCs.
  void ExpectCarried(const std::vector<size_t>& sizes) {
    std::vector<Wire> payloads;
    std::vector<Frame> frames(sizes.size());
    for (Frame& frame : frames) {
      const size_t index = payloads.size();
      const Message message{{}, {payloads.emplace_back(sizes[index], index + 1)}};
      Compose({from->address().ip, to->address(), from->traits().source_ports[1]},
              {PdsRequest{}, &message}, frame);
    }
    Seal(frames);
    from->Send(frames);

    std::vector<Wire> got;
    const Time give_up = Clock::now() + std::chrono::seconds(10);
    while (got.size() < sizes.size() && Clock::now() < give_up) {
      PortSleeper().Sleep(std::array<Port*, 1>{to.get()}, {}, give_up, {});
      std::array<Packet, 5> packets;
      Consume(std::span(packets).first(to->Receive(packets)), [&](const Packet& packet) {
        Inbound inbound;
        EXPECT_FALSE(Unseal(packet, inbound));
        EXPECT_EQ(inbound.envelope.traffic_class, kEcnCapable);
        got.emplace_back(inbound.payload.begin(), inbound.payload.end());
      });
    }
    EXPECT_EQ(got, payloads);
  }

  std::unique_ptr<HeapPool> pool = HeapPool::Create(1024).value();
  std::unique_ptr<UdpPort> from = UdpPort::Open(kLoopback, 9000, *pool).value();
  std::unique_ptr<UdpPort> to = UdpPort::Open(kLoopback, 9000, *pool).value();
};

TEST_F(UdpLink, RunsOfAnySegmentSizeComeApartAgain) {
  const size_t before = pool->in_use();
  EXPECT_NE(from->address(), to->address());
  ExpectCarried({8192, 8192, 8192, 8192, 8192, 8192, 8192, 8192, 100});
  ExpectCarried(std::vector<size_t>(70, 1024));
  ExpectCarried(std::vector<size_t>(70, 1024));
  ExpectCarried({8192});
  ExpectCarried({0, 0, 0, 8, 8, 4096, 4, 4096, 8192, 8191});
  EXPECT_EQ(pool->in_use(), before);
}

TEST_F(UdpLink, SeveralSocketsHoldMoreKeepOrderAndKeepTheirPort) {
  const size_t one_socket = to->traits().ingress_bytes;
  to = UdpPort::Open(kLoopback, 9000, *pool, 8 * one_socket).value();
  EXPECT_GE(to->traits().ingress_bytes, 5 * one_socket);
  for (const uint32_t host : {1, 2, 3}) {
    const IpAddress ip{kLoopback.value + host - 1};
    from = UdpPort::Open(ip, 9000, *pool).value();
    EXPECT_NE(from->address(), to->address());
    ExpectCarried({8192, 8192, 100, 8192, 0, 8192, 4});
  }
}

TEST_F(UdpLink, AHostThatRelaysHearsOnlyTheSwitchWhichCarriesTheLargestFrame) {
  const auto lab_switch = UdpPort::Open({kLoopback.value + 1}, 9000, *pool).value();
  const auto await = [](UdpPort& port) {
    PortSleeper().Sleep(std::array<Port*, 1>{&port}, {}, Clock::now() + std::chrono::seconds(10),
                        {});
    Packet packet;
    port.Receive({&packet, 1});
    return packet;
  };
  const Wire datagram(kMaxHeadBytes - kEnvelopeBytes + kMaxPayloadBytes + kTssBytes + kIcvBytes, 9);
  Frame frame{.head_bytes = kEnvelopeBytes, .payload = {datagram}};
  WriteEnvelope({.source = kLoopback,
                 .destination = kLoopback,
                 .source_port = from->traits().source_ports[0],
                 .destination_port = to->address().port,
                 .datagram_bytes = static_cast<uint16_t>(datagram.size())},
                frame.head_storage);
  to->RelayThrough(lab_switch->address());
  from->Send({&frame, 1});
  EXPECT_FALSE(await(*to));
  EXPECT_EQ(to->drops()[Drop::kSpoofedSource], 1);

  from->RelayThrough(lab_switch->address());
  lab_switch->RelayThrough(lab_switch->address());
  from->Send({&frame, 1});
  EXPECT_EQ(await(*lab_switch).frame_bytes(), frame.size());
  lab_switch->Send({&frame, 1});
  EXPECT_EQ(await(*to).frame_bytes(), frame.size());
}

TEST_F(UdpLink, EmptyAndOversizedDatagramsAreCountedDrops) {
  const UdpSocket stranger = OpenSendSocket(kLoopback).value();
  const sockaddr_in address = SocketAddress(kLoopback, to->address().port);
  const Wire junk(8900);
  for (const size_t size : {size_t{0}, junk.size()}) {
    sendto(stranger.fd.get(), junk.data(), size, 0, reinterpret_cast<const sockaddr*>(&address),
           sizeof address);
  }
  ExpectCarried({8192});
  EXPECT_EQ(to->drops()[Drop::kTruncatedPds], 1);
  EXPECT_EQ(to->drops()[Drop::kOversized], 1);
}

}  // namespace
}  // namespace weft::test
