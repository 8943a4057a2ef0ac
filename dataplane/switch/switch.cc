#include "dataplane/switch/switch.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <thread>

#include "dataplane/base/daemon.h"
#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"
#include "dataplane/port/dpdk_port.h"
#include "dataplane/port/eal.h"
#include "dataplane/port/shm_port.h"
#include "dataplane/port/udp_port.h"
#include "dataplane/switch/messages.h"
#include "dataplane/switch/shm_server.h"
#include "dataplane/switch/steward.h"
#include "dataplane/switch/telemetry.h"
#include "dataplane/switch/usage_report.h"

namespace weft {
namespace {

// Above the windows of the largest group.
constexpr size_t kUdpIngressBytes = size_t{15} << 20;

constexpr Duration kTimeToAttach = std::chrono::seconds(2);

// Buffers beyond those that groups reserve: the ones in ports, and a burst each way in hand.
size_t PoolSize(const SwitchConfig& config) {
  return config.buffers + 2 * kMaxBurst + UdpPort::kBuffersKept +
         config.interfaces.size() * DpdkPort::kBuffersKept;
}

absl::Status StartDpdk(const SwitchConfig& config) {
  EalConfig eal{.cpu = config.cpu, .telemetry = true};
  if (!config.shm && !config.node) eal.memory_bytes = MbufPool::MemoryFor(PoolSize(config));
  for (const std::string& interface : config.interfaces) {
    eal.vdevs.push_back(DpdkPort::AfPacketVdev(eal.vdevs.size(), interface));
  }
  return StartEal(eal);
}

// Kernel sockets reach each other by themselves, unless there is something to model.
bool IsRelayed(const SwitchConfig& config) {
  const Topology& topology = config.topology;
  const auto is_modelled = [](const Topology::Link& link) { return link.model != LinkModel(); };
  return !config.shm && config.interfaces.empty() &&
         (topology.nodes.size() > topology.hosts + 1 ||
          std::ranges::any_of(topology.links, is_modelled));
}

control::SwitchUp::Hello Introduce(const SwitchConfig& config, const WorkerConfig& of_worker,
                                   Worker& worker) {
  control::SwitchUp::Hello hello = HelloOf(of_worker, worker);
  hello.set_socket(config.socket);
  hello.set_shm(config.shm);
  hello.set_leases(config.member_addresses > 0);
  hello.mutable_profile()->set_relayed(IsRelayed(config));
  hello.set_direct(!config.shm && config.interfaces.empty() && !IsRelayed(config));
  if (!config.apart.empty()) hello.set_trunk_ticket(absl::StrCat(RandomSeed(), "-", RandomSeed()));
  return hello;
}

Steward::Surroundings SurroundingsOf(const SwitchConfig& config, Worker& worker, WorkerLoop& loop,
                                     const Event& attached) {
  const IpAddress site = worker.forwarder().profile().plan.SiteAt(config.node.value_or(0));
  return {std::bind_front(&WorkerLoop::Execute, &loop),
          [&, site](const control::SwitchDown::Trunk& trunk) {
            absl::StatusOr<std::unique_ptr<Port>> port =
                ShmPort::Attach(trunk.socket(), site, trunk.ticket(), config.mtu);
            attached.Signal();
            return port;
          },
          worker.rotation_wished().fd()};
}

control::SwitchUsage UsageOf(WorkerLoop& loop) {
  std::optional<UsageSnapshot> snapshot;
  loop.Execute([&](Worker& worker) { snapshot.emplace(worker); });
  control::SwitchUsage usage;
  if (snapshot) Report(*snapshot, usage);
  return usage;
}

absl::Status Serve(const SwitchConfig& config, const WorkerConfig& of_worker, Worker& worker) {
  // A switch that was killed leaves its socket behind.
  if (std::error_code ignored; std::filesystem::is_socket(config.socket, ignored) &&
                               !MessageSocket::Connect(config.socket).ok() &&
                               errno == ECONNREFUSED) {
    unlink(config.socket.c_str());
  }
  WEFT_ASSIGN_OR_RETURN(MessageSocket listener, MessageSocket::Listen(config.socket));
  const absl::Cleanup remove_socket = [&] { unlink(config.socket.c_str()); };
  WorkerLoop loop(worker, config.busy_poll);
  const control::SwitchUp::Hello hello = Introduce(config, of_worker, worker);
  const Event attached;
  Steward steward(hello, SurroundingsOf(config, worker, loop, attached));

  absl::Status status;
  std::thread control([&] {
    if (const auto link = SwitchLink::Connect(config.controller, steward); link.ok()) {
      const ShmServer server(std::move(listener), config.address, config.mtu, loop,
                             hello.trunk_ticket());
      const PublishedTelemetry telemetry([&] { return UsageOf(loop); });
      // So that the first job finds a path, if the main process is there.
      if (pollfd trunk{attached.fd(), POLLIN}; config.node)
        SleepUntil(Clock::now() + kTimeToAttach, {&trunk, 1});
      AnnounceReadyAndWaitForStop();
    } else {
      status = link.status();
    }
    loop.Stop();
  });
  loop.Run();
  control.join();
  return status;
}

}  // namespace

absl::Status RunSwitch(const SwitchConfig& config) {
  WEFT_RETURN_IF_ERROR(StartDpdk(config));
  WorkerConfig worker_config{
      .topology = config.topology,
      .address = {config.address},
      .host_addresses = std::max(config.member_addresses, config.topology.hosts),
      .mtu = config.mtu,
      .kernel_hosts = !config.shm,
      .slots = config.slots,
      .reserved_buffers = config.buffers,
      .seed = config.seed,
      .apart = config.apart,
      .node = config.node};
  if (config.shm || config.node)
    return Serve(config, worker_config, *std::make_unique<Worker>(worker_config, nullptr));
  WEFT_ASSIGN_OR_RETURN(const auto pool, MbufPool::Create("frames", PoolSize(config)));
  std::unique_ptr<UdpPort> sockets;
  if (config.interfaces.empty()) {
    WEFT_ASSIGN_OR_RETURN(sockets,
                          UdpPort::Open(config.address, config.mtu, *pool, kUdpIngressBytes));
    worker_config.address = sockets->address();
    worker_config.source_ports = sockets->traits().source_ports;
    sockets->RelayThrough(sockets->address());
  }
  const auto worker = std::make_unique<Worker>(worker_config, pool.get());
  if (sockets) worker->ports().SetGateway(worker->ports().Add(std::move(sockets), std::nullopt));
  for (NodeId host = 0; host < config.interfaces.size(); ++host) {
    WEFT_ASSIGN_OR_RETURN(auto port, DpdkPort::Open(host, config.mtu, *pool));
    worker->ports().Add(std::move(port), worker->forwarder().profile().plan.AddressOf(host));
  }
  return Serve(config, worker_config, *worker);
}

}  // namespace weft
