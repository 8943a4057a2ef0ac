#include "dataplane/switch/captures.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace weft {

std::string PortNameOf(const Topology& topology, HopId hop) {
  const Topology::End& end = topology.links[hop / 2].ends[hop % 2];
  return absl::StrCat(topology.nodes[end.node], ":", end.port);
}

Captures::Captures(Forwarder& forwarder) : forwarder_(forwarder) {
  forwarder.SetTap(std::bind_front(&Captures::OnFrame, this));
}

absl::StatusOr<HopId> Captures::Find(const std::string& port) const {
  constexpr size_t kMostListed = 16;
  const Topology& topology = forwarder_.topology();
  const std::string node = port.substr(0, port.find(':'));
  std::vector<std::string> of_node;
  std::vector<std::string> others;
  for (HopId hop = 0; hop < 2 * topology.links.size(); ++hop) {
    const NodeId owner = forwarder_.routes().FarEnd(hop ^ 1);
    std::string name = PortNameOf(topology, hop);
    if (name == port || (owner < topology.hosts && topology.nodes[owner] == port)) return hop;
    std::vector<std::string>& list = topology.nodes[owner] == node ? of_node : others;
    if (list.size() < kMostListed) list.push_back(std::move(name));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the lab has no port \"", absl::CHexEscape(port.substr(0, 100)), "\"; among its ports are ",
      absl::StrJoin(of_node.empty() ? others : of_node, ", ")));
}

uint32_t Captures::Add(HopId outbound, uint32_t snap_bytes, std::unique_ptr<Port> link) {
  captures_[++last_id_] = {outbound, snap_bytes > 0 ? snap_bytes : frame_.size(), std::move(link)};
  Watch(outbound, true);
  return last_id_;
}

void Captures::Remove(uint32_t id) {
  Watch(captures_.extract(id).mapped().outbound, false);
  for (const auto& [other, capture] : captures_) Watch(capture.outbound, true);
}

void Captures::Watch(HopId outbound, bool watched) {
  forwarder_.Watch(outbound, watched);
  forwarder_.Watch(outbound ^ 1, watched);
}

bool Captures::has_untold_drops() const {
  return std::ranges::any_of(
      captures_, [](const auto& entry) { return entry.second.told < entry.second.dropped; });
}

void Captures::OnFrame(Time now, HopId hop, Envelope envelope, const Forwarder::Parts& parts) {
  // The links inside a lab have no MAC addresses of their own.
  envelope.source_mac = VirtualMac(envelope.source);
  envelope.destination_mac = VirtualMac(envelope.destination);
  WriteEnvelope(envelope, frame_);
  for (auto& [id, capture] : captures_) {
    if (capture.outbound / 2 != hop / 2) continue;
    const size_t most = std::min({capture.snap_bytes, envelope.frame_bytes(), frame_.size()});
    size_t size = kEnvelopeBytes;
    for (const Bytes part : parts) {
      const size_t taken = std::min(part.size(), most - std::min(most, size));
      std::copy_n(part.begin(), taken, frame_.begin() + size);
      size += taken;
    }
    const CaptureRecord record{now.time_since_epoch().count(), 0,
                               static_cast<uint32_t>(envelope.frame_bytes()),
                               hop == capture.outbound};
    if (!Send(capture, record, Bytes(frame_).first(most))) ++capture.dropped;
  }
}

bool Captures::Send(Capture& capture, CaptureRecord record, Bytes frame) {
  if (capture.link->SendRoom() == 0) return false;
  record.dropped = capture.told = capture.dropped;
  Frame message{.head_bytes = sizeof record, .payload = {frame}};
  std::memcpy(message.head_storage.data(), &record, sizeof record);
  capture.link->Send({&message, 1});
  return true;
}

}  // namespace weft
