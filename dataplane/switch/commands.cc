#include "dataplane/switch/commands.h"

#include "proto/error.h"

namespace weft {
namespace {

absl::Status Install(const control::SwitchDown::Install& install, Worker& worker) {
  std::vector<EndpointAddress> children;
  for (const control::Port& child : install.children()) {
    const auto address = EndpointAddress::Parse(child.ip(), child.udp_port());
    if (!address) return absl::InvalidArgumentError("a member has a bad address");
    children.push_back(*address);
  }
  const control::Plan& given = install.plan();
  GroupPlan plan{.job_id = given.job_id(),
                 .cid = given.cid(),
                 .window = given.window(),
                 .chunk_bytes = given.chunk_bytes(),
                 .deadline = std::chrono::milliseconds(given.deadline_ms())};
  if (given.has_start_psn()) plan.start_psn = Psn(given.start_psn());
  return worker.AddGroup(plan, std::move(children));
}

void Report(const WorkerUsage& usage, control::SwitchUsage& report) {
  report.set_slots_in_use(usage.slots);
  report.set_buffers_in_use(usage.buffers);
  report.set_connections(usage.connections);
  report.set_ports(usage.ports);
  report.set_chunks_reduced(usage.chunks_reduced);
  report.set_retransmissions(usage.retransmissions);
  for (size_t reason = 0; reason < kDropNames.size(); ++reason) {
    if (const uint64_t count = usage.drops.counts()[reason]; count > 0) {
      (*report.mutable_drops())[std::string(kDropNames[reason])] = count;
    }
  }
}

void Report(const Forwarder& forwarder, control::SwitchUsage& report) {
  constexpr int kMostHops = 16384;  // Well inside one RPC.
  const Topology& topology = forwarder.topology();
  for (HopId hop = 0; hop < 2 * topology.links.size() && report.hops_size() < kMostHops; ++hop) {
    const HopCounters& counters = forwarder.counters(hop);
    if (counters.frames == 0) continue;
    const LinkModel& model = topology.links[hop / 2].model;
    control::HopUsage& usage = *report.add_hops();
    usage.set_from(PortNameOf(topology, hop));
    usage.set_to(PortNameOf(topology, hop ^ 1));
    usage.set_bits_per_second(model.bits_per_second);
    usage.set_frames(counters.frames);
    usage.set_wire_bytes(counters.wire_bytes);
    usage.set_marks(counters.marks);
    usage.set_trims(counters.trims);
    usage.set_drops(counters.drops);
    usage.set_deepest_queue_bytes(counters.deepest_queue_bytes);
    usage.set_impaired(model.loss + model.corruption > 0 || model.jitter > Duration() ||
                       model.delay > kSoftwareRtt / 100);
  }
}

}  // namespace

std::optional<control::SwitchUp> Obey(const control::SwitchDown& command, WorkerLoop& loop) {
  control::SwitchUp answer;
  if (command.has_install()) {
    absl::Status status;
    loop.Execute([&](Worker& worker) { status = Install(command.install(), worker); });
    control::SwitchUp::Installed& installed = *answer.mutable_installed();
    installed.set_cid(command.install().plan().cid());
    *installed.mutable_error() = ToError(status);
    return answer;
  }
  if (command.has_report_usage()) {
    loop.Execute([&](Worker& worker) {
      Report(worker.Usage(), *answer.mutable_usage());
      Report(worker.forwarder(), *answer.mutable_usage());
    });
    return answer;
  }
  if (command.has_remove_cid()) {
    loop.Execute([&](Worker& worker) { worker.RemoveGroup(command.remove_cid()); });
  }
  return std::nullopt;
}

}  // namespace weft
