#include "dataplane/port/udp_inlet.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <sys/socket.h>

#include <algorithm>

#include "dataplane/base/status.h"

namespace weft {

absl::StatusOr<UdpInlet> UdpInlet::Open(IpAddress ip, size_t wanted_bytes) {
  UdpInlet inlet;
  WEFT_ASSIGN_OR_RETURN(UdpSocket first, OpenReceiveSocket(ip));
  const size_t sockets = std::min(wanted_bytes / first.receive_buffer_bytes, kMostSockets);
  inlet.sockets_.push_back(std::move(first));
  if (sockets > 1) WEFT_RETURN_IF_ERROR(inlet.Spread(ip, sockets));
  return inlet;
}

absl::Status UdpInlet::Spread(IpAddress ip, size_t sockets) {
  while (sockets_.size() < sockets) {
    WEFT_ASSIGN_OR_RETURN(UdpSocket another, OpenTwinSocket(ip, sockets_[0]));
    sockets_.push_back(std::move(another));
  }
  // The kernel gives a datagram to the socket whose index this returns.
  std::array<sock_filter, 3> by_source = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
               static_cast<uint32_t>(SKF_NET_OFF + offsetof(iphdr, saddr))),
      BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, static_cast<uint32_t>(sockets)),
      BPF_STMT(BPF_RET | BPF_A, 0),
  }};
  const sock_fprog program{by_source.size(), by_source.data()};
  if (setsockopt(fd(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) != 0) {
    return SystemError("cannot spread senders over UDP sockets");
  }
  poller_ = FileDescriptor(epoll_create1(EPOLL_CLOEXEC));
  for (const UdpSocket& socket : sockets_) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket.fd.get()}};
    if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket.fd.get(), &event) != 0) {
      return SystemError("cannot watch UDP sockets");
    }
  }
  return absl::OkStatus();
}

ssize_t UdpInlet::Receive(msghdr& message) {
  if (!poller_) return recvmsg(fd(), &message, 0);
  if (next_ready_ >= ready_count_) {
    next_ready_ = 0;
    ready_count_ = epoll_wait(poller_.get(), ready_.data(), ready_.size(), 0);
  }
  return next_ready_ < ready_count_ ? recvmsg(ready_[next_ready_++].data.fd, &message, 0) : -1;
}

}  // namespace weft
