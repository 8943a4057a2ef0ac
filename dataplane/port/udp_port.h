#pragma once

#include <sys/uio.h>

#include <memory>

#include "dataplane/base/bounded_queue.h"
#include "dataplane/port/port.h"
#include "dataplane/port/udp_inlet.h"

namespace weft {

// Kernel UDP sockets, dressed as a port: it strips the envelope of what it sends and writes one
// for what it receives. A run of datagrams crosses the kernel as one, by GSO and GRO.
class UdpPort final : public Port {
 public:
  // The most buffers that the port itself keeps from its pool.
  static constexpr size_t kBuffersKept = 3 * kMaxSegments;

  // `pool` must outlive the port. `ingress_bytes` asks for more room than one socket may have.
  static absl::StatusOr<std::unique_ptr<UdpPort>> Open(IpAddress ip, size_t mtu, BufferPool& pool,
                                                       size_t ingress_bytes = 0);

  size_t Receive(std::span<Packet> packets) override;
  void Send(std::span<const Frame> frames) override;
  bool PrepareToSleep() override { return ready_.empty(); }
  int wake_fd() const override { return inlet_.fd(); }

  // The kernel would take a frame straight from host to host, past a lab's links and checks. After
  // this, those frames cross whole, each inside a datagram to or from the lab's switch, and a host
  // hears nobody else.
  void RelayThrough(EndpointAddress lab_switch) { relay_ = lab_switch; }

  EndpointAddress address() const { return {ip_, inlet_.port()}; }

 private:
  UdpPort(PortTraits traits, IpAddress ip, UdpInlet inlet, std::vector<UdpSocket> senders,
          Mapping joined, BufferPool& pool);
  bool ReceiveRun();
  void Split(Envelope envelope, size_t bytes, size_t segment_bytes);
  void Deliver(Envelope envelope, Packet buffer, size_t bytes);
  void Expect(size_t segment_bytes);
  void SendRun(std::span<const Frame> run, bool relayed);

  const IpAddress ip_;
  UdpInlet inlet_;
  const std::vector<UdpSocket> senders_;
  BufferPool& pool_;
  std::optional<EndpointAddress> relay_;

  // A run is read straight into one buffer a segment, on the guess that its segments are as long
  // as the last run's. A wrong guess costs a copy.
  size_t expected_bytes_ = 0;
  std::array<Packet, kMaxSegments> staged_;
  std::array<iovec, kMaxSegments> staged_parts_{};
  Mapping joined_;  // Where a run is put together again after a wrong guess.
  BoundedQueue<Packet> ready_;
};

}  // namespace weft
