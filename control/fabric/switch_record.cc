#include "control/fabric/switch_record.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"

namespace weft {

EndpointAddress AddressOf(const control::Port& port) {
  return EndpointAddress::Parse(port.ip(), port.udp_port()).value_or(EndpointAddress());
}

SwitchRecord::SwitchRecord(StreamId stream, const control::SwitchUp::Hello& hello, Outbox& outbox)
    : main_(outbox),
      address_(AddressOf(hello.port())),
      plan_{address_.ip, hello.profile().addresses(), std::max(hello.profile().hosts(), 1U)} {
  main_.Connect(stream, hello);
}

bool SwitchRecord::Matches(const control::SwitchUp::Hello& other) const {
  // All that members were told when they attached, and that placing depends on.
  const auto essence = [](control::SwitchUp::Hello hello) {
    hello.clear_slots();
    hello.clear_buffers();
    hello.clear_incarnation();
    hello.clear_trunk_ticket();
    hello.clear_members();
    hello.clear_groups();
    hello.mutable_port()->clear_ingress_bytes();
    return hello.SerializeAsString();
  };
  return essence(other) == essence(hello());
}

// The kernel would carry a plaintext pod's frames past the switch, which alone keeps such pods
// apart.
bool SwitchRecord::IsDirectFor(const PodState& pod) const {
  return hello().direct() && (pod.record.open() || pod.keys || !hello().leases());
}

absl::StatusOr<NodeId> SwitchRecord::HostOf(const control::MemberUp::Join& join) const {
  const NodeId hosts = plan_.hosts;
  if (join.host().empty()) return join.place() % hosts;
  for (NodeId host = 0; host < std::min<NodeId>(hosts, hello().node_names_size()); ++host) {
    if (hello().node_names(static_cast<int>(host)) == join.host()) return host;
  }
  if (NodeId number = 0; absl::SimpleAtoi(join.host(), &number) && number < hosts) return number;
  return absl::InvalidArgumentError(
      absl::StrCat("WEFT_HOST names \"", absl::CHexEscape(join.host().substr(0, 100)),
                   "\", which is none of the lab's ", hosts, " hosts"));
}

absl::StatusOr<std::optional<IpAddress>> SwitchRecord::FreeAddress(
    const control::MemberUp::Join& join) {
  if (!hello().leases()) return std::nullopt;
  WEFT_ASSIGN_OR_RETURN(const NodeId host, HostOf(join));
  const uint32_t each = plan_.addresses / plan_.hosts;
  for (uint32_t tries = 0; tries < each; ++tries) {
    const IpAddress ip = plan_.AddressOf(host, leases_[host]++ % each);
    if (!leased_.contains(ip.value) && !holders_.contains({ip})) return ip;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("host ", host, " of the lab has no free address"));
}

bool SwitchRecord::Claim(EndpointAddress address, uint32_t sdi, uint32_t group) {
  Holder& holder = holders_.try_emplace(address, Holder{sdi}).first->second;
  if (holder.sdi != sdi) return false;
  ++holder.claims;
  claims_[group].push_back(address);
  return true;
}

void SwitchRecord::ReleaseClaims(uint32_t group) {
  for (const EndpointAddress address : claims_[group]) {
    if (--holders_[address].claims == 0) holders_.erase(address);
  }
  claims_.erase(group);
}

Duration SwitchRecord::longest_flight() const {
  const control::Profile& profile = hello().profile();
  return std::chrono::milliseconds(20) +
         FromSeconds(2e-9 * (profile.base_rtt_ns() + profile.longest_queueing_ns()));
}

}  // namespace weft
