#include "dataplane/switch/switch.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <thread>

#include "control/agent/switch_link.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/port/dpdk_port.h"
#include "dataplane/port/eal.h"
#include "dataplane/port/udp_port.h"
#include "dataplane/switch/commands.h"
#include "dataplane/switch/shm_server.h"

namespace weft {
namespace {

using Ports = std::vector<std::unique_ptr<Port>>;

// Above the windows of the largest group.
constexpr size_t kUdpIngressBytes = size_t{15} << 20;

// Buffers beyond those that groups reserve: the ones in ports, and a burst in hand.
size_t PoolSize(const SwitchConfig& config) {
  return config.buffers + kMaxBurst + UdpPort::kBuffersKept +
         config.interfaces.size() * DpdkPort::kBuffersKept;
}

absl::Status StartDpdk(const SwitchConfig& config) {
  EalConfig eal{.cpu = config.cpu};
  if (config.shm_socket.empty()) eal.memory_bytes = MbufPool::MemoryFor(PoolSize(config));
  for (const std::string& interface : config.interfaces) {
    eal.vdevs.push_back(DpdkPort::AfPacketVdev(eal.vdevs.size(), interface));
  }
  return StartEal(eal);
}

// A kernel socket settles the endpoint's port and its entropy values in `transport`.
absl::StatusOr<Ports> OpenPorts(const SwitchConfig& config, MbufPool& pool,
                                TransportConfig& transport) {
  Ports ports;
  for (size_t device = 0; device < config.interfaces.size(); ++device) {
    WEFT_ASSIGN_OR_RETURN(auto port, DpdkPort::Open(device, config.mtu, pool));
    ports.push_back(std::move(port));
  }
  if (ports.empty()) {
    WEFT_ASSIGN_OR_RETURN(auto port,
                          UdpPort::Open(config.address, config.mtu, pool, kUdpIngressBytes));
    transport.address = port->address();
    transport.source_ports = port->traits().source_ports;
    ports.push_back(std::move(port));
  }
  return ports;
}

control::SwitchUp::Hello Introduce(const SwitchConfig& config, const Worker& worker) {
  control::SwitchUp::Hello hello;
  hello.set_slots(config.slots);
  hello.set_buffers(config.buffers);
  hello.set_shm_socket(config.shm_socket);
  hello.set_member_addresses(config.member_addresses);
  control::Port& port = *hello.mutable_port();
  port.set_ip(config.address.ToString());
  port.set_udp_port(worker.transport().address.port);
  port.set_mtu(config.mtu);
  for (const Port* own : worker.ports()) {
    port.set_ingress_bytes(port.ingress_bytes() + own->traits().ingress_bytes);
  }
  return hello;
}

// With `shm_pool`, hosts attach by shared memory.
absl::Status Serve(const SwitchConfig& config, Worker& worker, ShmPool* shm_pool) {
  std::optional<MessageSocket> listener;
  if (shm_pool != nullptr) {
    WEFT_ASSIGN_OR_RETURN(listener, MessageSocket::Listen(config.shm_socket));
  }
  const absl::Cleanup remove_socket = [&] { unlink(config.shm_socket.c_str()); };
  WEFT_ASSIGN_OR_RETURN(auto link,
                        SwitchLink::Connect(config.controller, Introduce(config, worker)));

  WorkerLoop loop(worker, config.busy_poll);
  const std::jthread control([&] {
    {
      std::optional<ShmServer> server;
      if (listener)
        server.emplace(*std::move(listener), config.address, config.mtu, *shm_pool, loop);
      // If the controller goes, this thread ends and the groups run on.
      const std::jthread commands([&] {
        link->Serve([&](const control::SwitchDown& command) { return Obey(command, loop); });
      });
      AnnounceReadyAndWaitForStop();
      link->Cancel();
    }
    loop.Stop();
  });
  loop.Run();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunSwitch(const SwitchConfig& config) {
  WEFT_RETURN_IF_ERROR(StartDpdk(config));
  WorkerConfig worker_config{.transport = {.address = {config.address}, .seed = config.seed},
                             .loss = config.loss};
  if (!config.shm_socket.empty()) {
    // Contributions stay in their links' own buffers, so only results need a pool.
    WEFT_ASSIGN_OR_RETURN(const auto pool, ShmPool::Create(config.slots));
    return Serve(config, *std::make_unique<Worker>(worker_config, pool->buffers()), pool.get());
  }
  WEFT_ASSIGN_OR_RETURN(const auto pool, MbufPool::Create("frames", PoolSize(config)));
  WEFT_ASSIGN_OR_RETURN(Ports ports, OpenPorts(config, *pool, worker_config.transport));
  const auto worker = std::make_unique<Worker>(worker_config, *pool);
  for (std::unique_ptr<Port>& port : ports) worker->AddPort(std::move(port));
  return Serve(config, *worker, nullptr);
}

}  // namespace weft
