#include "tools/lab/lab_options.h"

#include "control/fabric/shapes.h"
#include "control/fabric/user_input.h"
#include "tools/lab/veth_network.h"

namespace weft {
namespace {

NodeId HostsOfStar(const LabOptions& options) {
  if (options.link != LinkKind::kVeth) return options.ranks;
  return options.one_host ? 1 : std::min(options.ranks, VethNetwork::kMostHosts);
}

}  // namespace

absl::StatusOr<Topology> ResolveTopology(const LabOptions& options) {
  Topology lab = options.file ? *options.file : Star(HostsOfStar(options), {});
  if (options.link == LinkKind::kVeth && lab.hosts > VethNetwork::kMostHosts) {
    return BadInput("the lab ", lab.name, " has ", lab.hosts, " hosts, and --link veth allows ",
                    VethNetwork::kMostHosts, "; use fewer, or --link shm");
  }
  for (Topology::Link& link : lab.links) {
    link.model.bits_per_second = options.rate.value_or(link.model.bits_per_second);
    link.model.delay = options.delay.value_or(link.model.delay);
    if (options.loss_given || options.loss != 0) link.model.loss = options.loss;
  }
  if (options.mtu_given || options.mtu != kLargestMtu) lab.mtu = options.mtu;
  if (const size_t least = kSmallestMtu + kTssExtraBytes;
      options.encrypt && lab.mtu.value_or(least) < least)
    return BadInput("an MTU of ", *lab.mtu, " is too small; encryption needs ", least);
  lab.paths = options.paths.value_or(lab.paths);
  lab.congestion = options.congestion.value_or(lab.congestion);
  return lab;
}

}  // namespace weft
