// What an endpoint has to know of the fabric that it is attached to.
#pragma once

#include "proto/address.h"
#include "proto/topology.h"

namespace weft {

// The addresses after the switch's own are dealt round the hosts, so each host has many.
//
// In a lab of several switches, each aggregator of each group is a site, with an address of its
// own. Those are from 100.64.0.0/10, are dealt round the switches, and never leave the lab.
struct AddressPlan {
  IpAddress switch_address;
  uint32_t addresses = 0;
  NodeId hosts = 1;
  NodeId switches = 1;

  static constexpr IpAddress kFirstSite{100U << 24 | 64U << 16};
  static constexpr uint32_t kSites = 1U << 22;

  bool Contains(IpAddress ip) const { return IndexOf(ip) < addresses; }
  NodeId HostOf(IpAddress ip) const { return IndexOf(ip) % hosts; }
  // The host's addresses count from 0.
  IpAddress AddressOf(NodeId host, uint32_t nth = 0) const {
    return {switch_address.value + 1 + host + nth * hosts};
  }
  bool IsSite(IpAddress ip) const { return switches > 1 && ip.value - kFirstSite.value < kSites; }
  NodeId SwitchOf(IpAddress site) const {
    return hosts + (site.value - kFirstSite.value) % switches;
  }
  IpAddress SiteAt(NodeId node, uint32_t nth = 0) const {
    return {kFirstSite.value + node - hosts + nth % (kSites / switches) * switches};
  }

 private:
  uint32_t IndexOf(IpAddress ip) const { return ip.value - switch_address.value - 1; }
};

// What processes on shared cores add to the links' own round trip.
inline constexpr std::chrono::nanoseconds kSoftwareRtt = std::chrono::milliseconds(1);

struct FabricProfile {
  AddressPlan plan;
  std::vector<double> host_bits_per_second;  // One for each host, or for all. 0 is no limit.
  std::chrono::nanoseconds base_rtt = kSoftwareRtt;
  std::chrono::nanoseconds link_rtt{};  // The part of that which the links themselves take.
  // How much sooner a probe comes back than the ACK of a full packet, on the longest path.
  std::chrono::nanoseconds probe_lead{};
  // How long a packet can wait in queues, on one path, and how much longer on one than on another.
  std::chrono::nanoseconds longest_queueing{};
  std::chrono::nanoseconds path_skew{};
  bool trimming = false;
  bool shared_cores = true;  // Real processes, which stall. False in virtual time.
  bool relayed = false;      // Kernel sockets reach other hosts through the switch.
  Congestion congestion = Congestion::kNscc;
  Paths paths = kDefaultPaths;
};

}  // namespace weft
