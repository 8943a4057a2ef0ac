#include "dataplane/endpoint/station.h"

namespace weft {
namespace {

// A full port wakes nobody when it has room again.
constexpr Duration kRetryFullPort = std::chrono::microseconds(200);

}  // namespace

Station::Station(const TransportConfig& config, Port& port)
    : port_(&port),
      endpoint_(config),
      switch_mac_(VirtualMac(config.fabric.plan.switch_address)),
      received_(port.traits().burst),
      frames_(port.traits().burst) {
  if (const std::optional<Rate> rate = config.LinkRateOf(config.address.ip)) {
    // What it sends ahead waits at the head of its link, and keeps that busy while it is off its
    // core.
    pacer_.emplace(*rate, config.fabric.shared_cores ? kSoftwareRtt / 2 : Duration());
  }
}

size_t Station::Receive(Time now, MessageSink& sink) {
  const size_t count = port_->Receive(received_);
  if (count == 0) return 0;
  endpoint_.OnBacklog(count == received_.size() ? port_->Backlog() : 0);
  Consume(std::span(received_).first(count), [&](Packet& packet) {
    stats_.bytes_received += packet.frame_bytes();
    MaybeDrop drop = endpoint_.Read(packet, inbound_);
    if (!drop) drop = endpoint_.OnPacket(now, inbound_, packet, sink);
    if (drop) stats_.drops.Count(*drop);
  });
  return count;
}

size_t Station::Transmit(Time now) {
  if (now < NextDeadline()) return 0;
  size_t most = std::min(frames_.size(), port_->SendRoom());
  if (most == 0) blocked_until_ = now + kRetryFullPort;
  if (pacer_) most = std::min(most, 1 + pacer_->Allowance(now) / transport().nscc.packet_bytes);
  const std::span<Frame> frames =
      std::span(frames_).first(endpoint_.PollTransmit(now, std::span(frames_).first(most)));
  if (frames.empty()) return 0;
  for (Frame& frame : frames) {
    WriteMacs(switch_mac_, port_->traits().mac, frame.head_storage);
    stats_.bytes_sent += frame.size();
    if (pacer_) pacer_->Charge(now, WireBytes(frame.size()));
  }
  if (pacer_) blocked_until_ = pacer_->ready_at();
  port_->Send(frames);
  return frames.size();
}

StationStats Station::Stats() const {
  StationStats stats = stats_;
  stats.sender = endpoint_.stats();
  stats.drops += port_->drops();
  if (const Sealer* sealer = endpoint_.sealer()) stats.drops += sealer->drops();
  return stats;
}

}  // namespace weft
