// What a worker is told and asked between its turns.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/switch/worker.h"

namespace weft {
namespace {

AddressPlan PlanOf(const WorkerConfig& config) {
  return {config.address.ip, config.host_addresses, config.topology.hosts,
          static_cast<NodeId>(config.topology.nodes.size() - config.topology.hosts)};
}

TransportConfig TransportOf(const WorkerConfig& config, const FabricProfile& profile) {
  TransportConfig transport = TransportConfig::For(profile, config.address, config.mtu);
  transport.seed = config.seed;
  transport.source_ports = config.source_ports;
  return transport;
}

}  // namespace

Worker::Worker(const WorkerConfig& config, BufferPool* frames)
    : apart_(config.apart),
      node_(config.node),
      mtu_(config.mtu),
      pod_memory_{frames, config.slots, config.reserved_buffers},
      queued_(config.reserved_buffers),
      ports_(PlanOf(config)),
      forwarder_(config.topology, {PlanOf(config), config.mtu, true, config.kernel_hosts},
                 config.seed, queued_.pool()),
      captures_(forwarder_),
      home_(TransportOf(config, forwarder_.profile())) {
  for (const NodeId node : apart_) forwarder_.SetDown(node, true);
}

void Worker::SetIncarnation(Incarnation incarnation) {
  home_.endpoint.StartSealing(incarnation, pod_memory_.frames);
}

Pod* Worker::FindPod(uint32_t sdi) const {
  const auto found = pods_.find(sdi);
  return found != pods_.end() ? found->second.get() : nullptr;
}

absl::Status Worker::AddPod(const PodPlan& plan) {
  if (const Pod* known = FindPod(plan.sdi)) {
    if (known->plan() == plan) return absl::OkStatus();
    return absl::AlreadyExistsError(absl::StrCat("another pod has the SDI ", plan.sdi));
  }
  if (plan.encrypted && home_.endpoint.sealer() == nullptr) {
    return absl::FailedPreconditionError("the switch cannot encrypt before it has an incarnation");
  }
  WEFT_ASSIGN_OR_RETURN(std::unique_ptr<Pod> pod, Pod::Create(plan, pod_memory_));
  pods_[plan.sdi] = std::move(pod);
  return absl::OkStatus();
}

void Worker::SetKeys(uint32_t sdi, const DomainKeys& keys) {
  const Pod* pod = FindPod(sdi);
  if (pod != nullptr && pod->domain() != nullptr) pod->domain()->SetKeys(keys);
}

void Worker::RemovePod(uint32_t sdi) {
  const Pod* pod = FindPod(sdi);
  if (pod == nullptr) return;
  while (!pod->cids.empty()) RemoveGroup(*pod->cids.begin());
  for (const EndpointAddress address : members_.Of(*pod)) RemoveMember(address);
  pods_.erase(sdi);
}

void Worker::AddMember(uint32_t sdi, EndpointAddress address, std::string ticket) {
  Pod* pod = FindPod(sdi);
  if (pod == nullptr || (members_.PodOf(address) == pod && members_.HasTicket(address, ticket))) {
    return;
  }
  RemoveMember(address);
  members_.Add(*pod, address, std::move(ticket));
  home_.endpoint.Reassign(address, sdi);
}

void Worker::RemoveMember(EndpointAddress address) {
  members_.Remove(address);
  // The address may go to another pod while its old group and its old link are still there.
  home_.endpoint.Reassign(address, 0);
  if (address.port == kUetPort) ports_.RevokeLinkOf(address.ip);
}

absl::StatusOr<std::shared_ptr<ShmPool>> Worker::AdmitLink(IpAddress ip, std::string_view ticket) {
  if (pod_memory_.frames != nullptr) {
    return absl::InvalidArgumentError("the switch has no shared-memory hosts");
  }
  if (ticket.empty() || !members_.HasTicket({ip}, ticket)) {
    return absl::PermissionDeniedError("no member has that ticket for " + ip.ToString());
  }
  return members_.PodOf({ip})->SharedResults();
}

PortId Worker::AddLink(std::unique_ptr<Port> link, IpAddress ip, std::string_view ticket) {
  if (!members_.HasTicket({ip}, ticket)) return ports_.AddRevoked(std::move(link));
  ports_.RevokeLinkOf(ip);
  return ports_.AddLink(std::move(link), ip, members_.PodOf({ip})->plan().sdi);
}

PortId Worker::AddTrunk(std::unique_ptr<Port> trunk, NodeId node) {
  if (node_ && ports_.gateway()) ports_.Remove(ports_.gateway()->port);
  const PortId id = ports_.AddTrunk(std::move(trunk), node);
  if (node_) ports_.SetGateway(id);
  forwarder_.SetDown(node, false);
  return id;
}

void Worker::RemovePort(PortId id) {
  ports_.Remove(id);
  for (const NodeId node : apart_) forwarder_.SetDown(node, !ports_.HasTrunk(node));
}

absl::Status Worker::AddGroup(const GroupPlan& plan) {
  Pod* pod = FindPod(plan.sdi);
  if (pod == nullptr) return absl::NotFoundError(absl::StrCat("the switch has no pod ", plan.sdi));
  if (!plan.IsSound() || groups_.contains(plan.cid))
    return absl::InvalidArgumentError(absl::StrCat("bad plan for communicator ", plan.cid));
  for (const EndpointAddress member : plan.members) {
    if (node_ || members_.PodOf(member) == pod) continue;
    return absl::FailedPreconditionError(member.ToString() + " is not a member of the group's pod");
  }
  Group& group = groups_[plan.cid] = {pod, plan.members};
  pod->cids.insert(plan.cid);
  encrypted_groups_ += pod->plan().encrypted ? 1 : 0;
  for (const EndpointAddress member : plan.members) ports_.neighbours().Expect(member.ip);

  absl::Status status;
  for (const auto* level : {&plan.leaves, &plan.roots}) {
    for (const EndpointAddress address : *level) status.Update(AddAggregator(plan, address, group));
  }
  if (!status.ok()) RemoveGroup(plan.cid);
  return status;
}

absl::Status Worker::AddAggregator(const GroupPlan& plan, EndpointAddress address, Group& group) {
  Pod& pod = *group.pod;
  Site* site = &home_;
  if (address != transport().address) {
    const AddressPlan& addresses = forwarder_.profile().plan;
    if (!addresses.IsSite(address.ip) || members_.PodOf(address) != nullptr)
      return absl::InvalidArgumentError(address.ToString() + " is not free for an aggregator");
    // As a member of the pod, it reaches and is reached by no other.
    members_.Add(pod, address, "");
    group.sites.push_back(address);
    const NodeId node = addresses.SwitchOf(address.ip);
    if (node_ ? node != *node_ : apart_.contains(node)) return absl::OkStatus();
    TransportConfig config = TransportConfig::For(forwarder_.profile(), address, mtu_);
    config.seed = transport().seed + ++sites_made_;
    site = &sites_.try_emplace(address.ip.value, config).first->second;
    site->pod = &pod;
    site->endpoint.SealLike(home_.endpoint);
  }
  WEFT_ASSIGN_OR_RETURN(BufferPool* const results, pod.Results());
  WEFT_RETURN_IF_ERROR(site->aggregator.AddGroup(plan, *results, pod.domain()));
  group.buffers += site->aggregator.BuffersOf(plan.cid);
  pod.reserved_buffers += site->aggregator.BuffersOf(plan.cid);
  return absl::OkStatus();
}

void Worker::RemoveGroup(uint32_t cid) {
  const auto entry = groups_.extract(cid);
  if (!entry) return;
  const Group& group = entry.mapped();
  Pod& pod = *group.pod;
  pod.reserved_buffers -= group.buffers;
  pod.cids.erase(cid);
  encrypted_groups_ -= pod.plan().encrypted ? 1 : 0;
  home_.aggregator.RemoveGroup(cid);
  for (const EndpointAddress address : group.sites) {
    members_.Remove(address);
    if (const auto site = sites_.extract(address.ip.value)) {
      of_removed_sites_.chunks_reduced += site.mapped().aggregator.chunks_reduced();
      of_removed_sites_.retransmissions += site.mapped().endpoint.stats().retransmissions;
    }
  }
  for (const EndpointAddress member : group.members) ports_.neighbours().Forget(member.ip);
  ports_.FreeRetired();
}

std::vector<uint32_t> Worker::TakeRotationWishes() {
  rotation_wished_.Clear();
  return std::exchange(rotation_wishes_, {});
}

WorkerUsage Worker::Usage() {
  ports_.FreeRetired();
  WorkerUsage usage{.buffers = queued_.pool().in_use() + ports_.packets_lent(),
                    .ports = ports_.count(),
                    .chunks_reduced = of_removed_sites_.chunks_reduced,
                    .retransmissions = of_removed_sites_.retransmissions,
                    .drops = drops_,
                    .started = started_,
                    .busy = busy_};
  const auto add = [&](const Site& site) {
    usage.slots += site.aggregator.slots_in_use();
    usage.connections += site.endpoint.pdcs_in_use();
    usage.chunks_reduced += site.aggregator.chunks_reduced();
    usage.retransmissions += site.endpoint.stats().retransmissions;
    std::ranges::copy(site.aggregator.Usage(), std::back_inserter(usage.groups));
  };
  add(home_);
  for (const auto& [ip, site] : sites_) add(site);
  if (pod_memory_.frames != nullptr) usage.buffers += pod_memory_.frames->in_use();
  usage.drops += ports_.Drops();
  usage.drops += forwarder_.drops();
  if (const Sealer* sealer = home_.endpoint.sealer()) usage.drops += sealer->drops();
  usage.pods.reserve(pods_.size());
  for (const auto& [sdi, pod] : pods_) {
    usage.buffers += pod->buffers_in_use();
    usage.pods.push_back({sdi, pod->frames, pod->drops});
  }
  return usage;
}

}  // namespace weft
