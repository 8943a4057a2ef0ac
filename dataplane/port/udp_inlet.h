#pragma once

#include <sys/epoll.h>

#include <array>
#include <vector>

#include "dataplane/port/udp_socket.h"

namespace weft {

// Where one UDP endpoint receives. Unless root has raised net.core.rmem_max, a socket holds less
// than the windows of two senders. So there can be several on the one port, each for its own share
// of the source addresses, which keeps every sender's datagrams in order.
class UdpInlet {
 public:
  // Takes the first free endpoint port of `ip`, with room for about `wanted_bytes`.
  static absl::StatusOr<UdpInlet> Open(IpAddress ip, size_t wanted_bytes);

  // recvmsg from a socket that has something. Negative if none has.
  ssize_t Receive(msghdr& message);

  // Readable when Receive has something.
  int fd() const { return poller_ ? poller_.get() : sockets_[0].fd.get(); }
  uint16_t port() const { return sockets_[0].port; }
  size_t buffer_bytes() const { return sockets_.size() * sockets_[0].receive_buffer_bytes; }

 private:
  static constexpr size_t kMostSockets = 64;

  absl::Status Spread(IpAddress ip, size_t sockets);

  std::vector<UdpSocket> sockets_;
  FileDescriptor poller_;  // Only with several sockets.
  std::array<epoll_event, kMostSockets> ready_{};
  int ready_count_ = 0;
  int next_ready_ = 0;
};

}  // namespace weft
