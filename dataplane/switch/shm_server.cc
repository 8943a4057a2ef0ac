#include "dataplane/switch/shm_server.h"

#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"
#include "dataplane/port/shm_port.h"

namespace weft {

ShmServer::ShmServer(MessageSocket listener, IpAddress own_ip, size_t mtu, WorkerLoop& loop,
                     std::string trunk_ticket)
    : listener_(std::move(listener)),
      own_ip_(own_ip),
      mtu_(mtu),
      trunk_ticket_(std::move(trunk_ticket)),
      loop_(loop),
      thread_([this] { Serve(); }) {}

ShmServer::~ShmServer() {
  stop_.Signal();
  thread_.join();
}

void ShmServer::Serve() {
  while (true) {
    std::vector<pollfd> watched = {{stop_.fd(), POLLIN}, {listener_.fd(), POLLIN}};
    // Once a host has its port, what it sends is the doorbell, and is for the worker.
    for (const Host& host : hosts_) {
      watched.push_back({host.fd, static_cast<int16_t>(host.socket ? POLLIN : POLLRDHUP)});
      watched.push_back({host.process.get(), POLLIN});
    }
    SleepUntil(kNever, watched);
    if (watched[0].revents != 0) return;

    auto host = hosts_.begin();
    for (size_t i = 2; i < watched.size(); i += 2) {
      const bool quiet = watched[i].revents == 0 && watched[i + 1].revents == 0;
      host = quiet || OnEvent(*host) ? std::next(host) : hosts_.erase(host);
    }
    if (watched[1].revents == 0) continue;
    if (absl::StatusOr<MessageSocket> socket = listener_.Accept(); socket.ok()) {
      const int fd = socket->fd();
      FileDescriptor process = WatchProcess(socket->peer_pid());
      hosts_.push_back({*std::move(socket), fd, std::move(process)});
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Out of descriptors for now.
    }
  }
}

bool ShmServer::OnEvent(Host& host) {
  if (!host.socket) {
    loop_.Execute([&](Worker& worker) {
      if (!host.is_capture) {
        worker.RemovePort(host.id);
      } else {
        worker.captures().Remove(host.id);
      }
    });
    return false;
  }
  const absl::Status status = Attach(host);
  if (!status.ok() && host.socket) host.socket->Send(std::string(status.message())).IgnoreError();
  return status.ok();
}

absl::Status ShmServer::Attach(Host& host) {
  WEFT_ASSIGN_OR_RETURN(const auto request, ShmPort::ReadRequest(*host.socket));
  if (const auto* capture = std::get_if<CaptureRequest>(&request))
    return StartCapture(host, *capture);
  const LinkRequest& link = std::get<LinkRequest>(request);
  if (!trunk_ticket_.empty() && SameSecret(link.ticket, trunk_ticket_))
    return StartTrunk(host, link.ip);
  absl::StatusOr<std::shared_ptr<ShmPool>> pool;
  loop_.Execute([&](Worker& worker) { pool = worker.AdmitLink(link.ip, link.ticket); });
  WEFT_RETURN_IF_ERROR(pool.status());
  WEFT_ASSIGN_OR_RETURN(
      std::unique_ptr<ShmPort> port,
      ShmPort::Grant(*std::exchange(host.socket, std::nullopt), own_ip_, mtu_, *std::move(pool)));
  loop_.Execute(
      [&](Worker& worker) { host.id = worker.AddLink(std::move(port), link.ip, link.ticket); });
  return absl::OkStatus();
}

absl::Status ShmServer::StartTrunk(Host& host, IpAddress site) {
  WEFT_ASSIGN_OR_RETURN(
      std::unique_ptr<ShmPort> trunk,
      ShmPort::Grant(*std::exchange(host.socket, std::nullopt), own_ip_, mtu_, nullptr));
  loop_.Execute([&](Worker& worker) {
    host.id = worker.AddTrunk(std::move(trunk), worker.forwarder().profile().plan.SwitchOf(site));
  });
  return absl::OkStatus();
}

absl::Status ShmServer::StartCapture(Host& host, const CaptureRequest& request) {
  host.is_capture = true;
  absl::StatusOr<HopId> hop;
  loop_.Execute([&](Worker& worker) { hop = worker.captures().Find(request.port); });
  WEFT_RETURN_IF_ERROR(hop.status());
  WEFT_ASSIGN_OR_RETURN(
      std::unique_ptr<ShmPort> link,
      ShmPort::Grant(*std::exchange(host.socket, std::nullopt), own_ip_, mtu_, nullptr));
  loop_.Execute([&](Worker& worker) {
    host.id = worker.captures().Add(*hop, request.snap_bytes, std::move(link));
  });
  return absl::OkStatus();
}

}  // namespace weft
