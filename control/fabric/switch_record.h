#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>

#include "control/fabric/pods.h"
#include "control/fabric/switch_process.h"
#include "proto/profile.h"

namespace weft {

// 0.0.0.0 if it is none.
EndpointAddress AddressOf(const control::Port& port);

// What the controller knows of a lab's main switch process, and the addresses that it has given
// out. It stays when the process dies, for the members that go on and for a restart.
class SwitchRecord {
 public:
  SwitchRecord(StreamId stream, const control::SwitchUp::Hello& hello, Outbox& outbox);

  SwitchProcess& main() { return main_; }
  const SwitchProcess& main() const { return main_; }
  // Whether that process is this lab started again.
  bool Matches(const control::SwitchUp::Hello& other) const;
  // Whether that pod's members reach each other without the switch.
  bool IsDirectFor(const PodState& pod) const;

  // Empty if members bring their own addresses. Addresses rotate, so that one rests before reuse.
  absl::StatusOr<std::optional<IpAddress>> FreeAddress(const control::MemberUp::Join& join);
  void Lease(IpAddress ip) { leased_.insert(ip.value); }
  void ReturnAddress(IpAddress ip) { leased_.erase(ip.value); }
  bool IsHosts(EndpointAddress address) const { return plan_.Contains(address.ip); }

  // An address is a pod's for as long as one of its groups names it. False if it is another's.
  bool Claim(EndpointAddress address, uint32_t sdi, uint32_t group);
  void ReleaseClaims(uint32_t group);

  const AddressPlan& addresses() const { return plan_; }
  EndpointAddress address() const { return address_; }
  const control::SwitchUp::Hello& hello() const { return main_.hello(); }
  // How long a packet can be on its way, with time to spare.
  Duration longest_flight() const;

 private:
  struct Holder {
    uint32_t sdi = 0;
    size_t claims = 0;
  };

  absl::StatusOr<NodeId> HostOf(const control::MemberUp::Join& join) const;

  SwitchProcess main_;
  const EndpointAddress address_;
  const AddressPlan plan_;
  std::set<uint32_t> leased_;
  std::map<NodeId, uint64_t> leases_;  // How many each host has had.
  absl::flat_hash_map<EndpointAddress, Holder> holders_;
  std::map<uint32_t, std::vector<EndpointAddress>> claims_;  // By group.
};

}  // namespace weft
