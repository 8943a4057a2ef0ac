// What a worker is told and asked between its turns.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/switch/worker.h"

namespace weft {
namespace {

AddressPlan PlanOf(const WorkerConfig& config) {
  return {config.address.ip, config.host_addresses, config.topology.hosts};
}

TransportConfig TransportOf(const WorkerConfig& config, const FabricProfile& profile) {
  TransportConfig transport = TransportConfig::For(profile, config.address, config.mtu);
  transport.seed = config.seed;
  transport.source_ports = config.source_ports;
  return transport;
}

}  // namespace

Worker::Worker(const WorkerConfig& config, BufferPool* frames)
    : pod_memory_{frames, config.slots, config.reserved_buffers},
      queued_(config.reserved_buffers),
      ports_(PlanOf(config)),
      forwarder_(config.topology, {PlanOf(config), config.mtu, true, config.kernel_hosts},
                 config.seed, queued_.pool()),
      captures_(forwarder_),
      endpoint_(TransportOf(config, forwarder_.profile())),
      aggregator_(endpoint_) {}

void Worker::SetIncarnation(Incarnation incarnation) {
  endpoint_.StartSealing(incarnation, pod_memory_.frames);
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
  if (plan.encrypted && endpoint_.sealer() == nullptr) {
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
  while (!pod->children_by_cid.empty()) RemoveGroup(pod->children_by_cid.begin()->first);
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
  endpoint_.Reassign(address, sdi);
}

void Worker::RemoveMember(EndpointAddress address) {
  members_.Remove(address);
  // The address may go to another pod while its old group and its old link are still there.
  endpoint_.Reassign(address, 0);
  if (address.port == kUetPort) ports_.RevokeLinkOf(address.ip);
}

absl::StatusOr<std::shared_ptr<ShmPool>> Worker::AdmitLink(IpAddress ip, std::string_view ticket) {
  if (pod_memory_.frames != nullptr) {
    return absl::InvalidArgumentError("the switch has no shared-memory hosts");
  }
  if (ticket.empty() || !members_.HasTicket({ip}, ticket)) {
    return absl::PermissionDeniedError("no member has that ticket for " + ip.ToString());
  }
  if (ports_.HasLink(ip)) return absl::AlreadyExistsError(ip.ToString() + " is already attached");
  return members_.PodOf({ip})->SharedResults();
}

PortId Worker::AddLink(std::unique_ptr<Port> link, IpAddress ip, std::string_view ticket) {
  if (!members_.HasTicket({ip}, ticket)) return ports_.AddRevoked(std::move(link));
  return ports_.AddLink(std::move(link), ip, members_.PodOf({ip})->plan().sdi);
}

absl::Status Worker::AddGroup(const GroupPlan& plan, std::vector<EndpointAddress> children) {
  Pod* pod = FindPod(plan.sdi);
  if (pod == nullptr) return absl::NotFoundError(absl::StrCat("the switch has no pod ", plan.sdi));
  for (const EndpointAddress child : children) {
    if (members_.PodOf(child) == pod) continue;
    return absl::FailedPreconditionError(child.ToString() + " is not a member of the group's pod");
  }
  WEFT_ASSIGN_OR_RETURN(BufferPool* const results, pod->Results());
  WEFT_RETURN_IF_ERROR(aggregator_.AddGroup(plan, children, *results, pod->domain()));
  for (const EndpointAddress child : children) ports_.neighbours().Expect(child.ip);
  pod->children_by_cid[plan.cid] = std::move(children);
  pod->reserved_buffers += aggregator_.BuffersOf(plan.cid);
  pods_by_cid_[plan.cid] = pod;
  encrypted_groups_ += pod->plan().encrypted ? 1 : 0;
  return absl::OkStatus();
}

void Worker::RemoveGroup(uint32_t cid) {
  const auto entry = pods_by_cid_.extract(cid);
  if (!entry) return;
  Pod& pod = *entry.mapped();
  pod.reserved_buffers -= aggregator_.BuffersOf(cid);
  encrypted_groups_ -= pod.plan().encrypted ? 1 : 0;
  aggregator_.RemoveGroup(cid);
  for (const EndpointAddress child : pod.children_by_cid[cid]) ports_.neighbours().Forget(child.ip);
  pod.children_by_cid.erase(cid);
  ports_.FreeRetired();
}

std::vector<uint32_t> Worker::TakeRotationWishes() {
  rotation_wished_.Clear();
  return std::exchange(rotation_wishes_, {});
}

WorkerUsage Worker::Usage() {
  ports_.FreeRetired();
  WorkerUsage usage{.slots = aggregator_.slots_in_use(),
                    .buffers = queued_.pool().in_use() + ports_.packets_lent(),
                    .connections = endpoint_.pdcs_in_use(),
                    .ports = ports_.count(),
                    .chunks_reduced = aggregator_.chunks_reduced(),
                    .retransmissions = endpoint_.stats().retransmissions,
                    .drops = drops_,
                    .groups = aggregator_.Usage(),
                    .started = started_,
                    .busy = busy_};
  if (pod_memory_.frames != nullptr) usage.buffers += pod_memory_.frames->in_use();
  usage.drops += ports_.Drops();
  usage.drops += forwarder_.drops();
  if (const Sealer* sealer = endpoint_.sealer()) usage.drops += sealer->drops();
  usage.pods.reserve(pods_.size());
  for (const auto& [sdi, pod] : pods_) {
    usage.buffers += pod->buffers_in_use();
    usage.pods.push_back({sdi, pod->frames, pod->drops});
  }
  return usage;
}

}  // namespace weft
