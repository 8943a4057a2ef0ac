#include "dataplane/switch/messages.h"

#include "dataplane/base/status.h"

namespace weft {
namespace {

control::Profile ToMessage(const FabricProfile& profile) {
  control::Profile message;
  const auto nanoseconds = [](Duration time) { return static_cast<double>(time.count()); };
  message.set_switch_address(profile.plan.switch_address.value);
  message.set_addresses(profile.plan.addresses);
  message.set_hosts(profile.plan.hosts);
  message.mutable_host_bits_per_second()->Add(profile.host_bits_per_second.begin(),
                                              profile.host_bits_per_second.end());
  message.set_base_rtt_ns(nanoseconds(profile.base_rtt));
  message.set_link_rtt_ns(nanoseconds(profile.link_rtt));
  message.set_probe_lead_ns(nanoseconds(profile.probe_lead));
  message.set_longest_queueing_ns(nanoseconds(profile.longest_queueing));
  message.set_path_skew_ns(nanoseconds(profile.path_skew));
  message.set_trimming(profile.trimming);
  message.set_congestion(static_cast<uint32_t>(profile.congestion));
  message.set_paths(static_cast<uint32_t>(profile.paths));
  return message;
}

absl::StatusOr<std::vector<EndpointAddress>> AddressesOf(
    const google::protobuf::RepeatedPtrField<control::Port>& ports) {
  std::vector<EndpointAddress> addresses;
  for (const control::Port& port : ports) {
    WEFT_ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAddress(port));
  }
  return addresses;
}

}  // namespace

control::SwitchUp::Hello HelloOf(const WorkerConfig& config, Worker& worker) {
  control::SwitchUp::Hello hello;
  hello.set_slots(config.slots);
  hello.set_buffers(config.reserved_buffers);
  *hello.mutable_profile() = ToMessage(worker.forwarder().profile());
  for (const std::string& name : config.topology.nodes) hello.add_node_names(name);
  for (const Topology::Link& link : config.topology.links) {
    for (const Topology::End& end : link.ends) hello.add_link_ends(end.node);
  }
  for (const NodeId node : config.apart) hello.add_apart(node);
  if (config.node) hello.set_node(*config.node);
  control::Port& port = *hello.mutable_port();
  port.set_ip(config.address.ip.ToString());
  port.set_udp_port(config.address.port);
  port.set_mtu(config.mtu);
  for (const Port* own : worker.ports().polled()) {
    port.set_ingress_bytes(port.ingress_bytes() + own->traits().ingress_bytes);
  }
  return hello;
}

absl::StatusOr<EndpointAddress> ParseAddress(const control::Port& port) {
  if (const auto address = EndpointAddress::Parse(port.ip(), port.udp_port())) return *address;
  return absl::InvalidArgumentError("a member has a bad address");
}

absl::StatusOr<GroupPlan> ToGroupPlan(const control::Plan& given) {
  GroupPlan plan{.job_id = given.job_id(),
                 .cid = given.cid(),
                 .window = given.window(),
                 .chunk_bytes = given.chunk_bytes(),
                 .deadline = std::chrono::milliseconds(given.deadline_ms()),
                 .first_chunk = given.first_chunk(),
                 .branches = {given.branches().begin(), given.branches().end()},
                 .switches = given.switches()};
  if (given.has_start_psn()) plan.start_psn = Psn(given.start_psn());
  WEFT_ASSIGN_OR_RETURN(plan.members, AddressesOf(given.peers()));
  WEFT_ASSIGN_OR_RETURN(plan.roots, AddressesOf(given.roots()));
  WEFT_ASSIGN_OR_RETURN(plan.leaves, AddressesOf(given.leaves()));
  return plan;
}

}  // namespace weft
