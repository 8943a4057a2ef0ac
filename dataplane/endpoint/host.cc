#include "dataplane/endpoint/host.h"

namespace weft {

Host::Host(const Config& config, Port& port)
    : port_(port),
      endpoint_(config.transport),
      member_(config.plan, config.rank,
              endpoint_.Open(config.aggregator, config.plan.channel_options()).value()),
      aggregator_mac_(VirtualMac(config.aggregator.ip)),
      received_(port.traits().burst),
      frames_(port.traits().burst) {}

bool Host::RunOnce(Time now) {
  const size_t received = Receive(now);
  if (received == 0 && port_.far_end_gone()) {
    member_.End(0, absl::UnavailableError("the switch at " + member_.channel().peer().ToString() +
                                          " died"));
  }
  member_.OnTime(now);
  return received + Transmit(now) > 0;
}

size_t Host::Receive(Time now) {
  const size_t count = port_.Receive(received_);
  Consume(std::span(received_).first(count), [&](Packet& packet) {
    stats_.bytes_received += packet.frame_bytes();
    MaybeDrop drop = Unseal(packet, inbound_);
    if (!drop) drop = endpoint_.OnPacket(now, inbound_, packet, member_);
    if (drop) stats_.drops.Count(*drop);
  });
  return count;
}

size_t Host::Transmit(Time now) {
  const std::span<Frame> frames = std::span(frames_).first(endpoint_.PollTransmit(now, frames_));
  for (Frame& frame : frames) {
    WriteMacs(aggregator_mac_, port_.traits().mac, frame.head_storage);
    stats_.bytes_sent += frame.size();
  }
  if (!frames.empty()) port_.Send(frames);
  return frames.size();
}

HostStats Host::Stats() const {
  HostStats stats = stats_;
  stats.retransmissions = endpoint_.stats().retransmissions;
  stats.drops += port_.drops();
  return stats;
}

}  // namespace weft
