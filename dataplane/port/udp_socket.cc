#include "dataplane/port/udp_socket.h"

#include <absl/strings/str_cat.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include "dataplane/base/status.h"

namespace weft {
namespace {

// The kernel cuts it to net.core.rmem_max or wmem_max.
constexpr int kWantedBufferBytes = 8 << 20;

absl::StatusOr<FileDescriptor> NewSocket() {
  FileDescriptor fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd) return SystemError("cannot make a UDP socket");
  return fd;
}

absl::Status SetOption(const FileDescriptor& fd, int level, int option, int value) {
  if (setsockopt(fd.get(), level, option, &value, sizeof value) == 0) return absl::OkStatus();
  return SystemError(absl::StrCat("cannot set option ", level, "/", option, " of a UDP socket"));
}

size_t GetOption(const FileDescriptor& fd, int level, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(fd.get(), level, option, &value, &size);
  return value;
}

bool Bind(const FileDescriptor& fd, IpAddress ip, uint16_t port) {
  const sockaddr_in address = SocketAddress(ip, port);
  return bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

sockaddr_in LocalAddress(const FileDescriptor& fd) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address;
}

absl::StatusOr<FileDescriptor> NewReceiveSocket() {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, NewSocket());
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_RCVBUF, kWantedBufferBytes));
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_UDP, UDP_GRO, 1));
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_IP, IP_RECVTOS, 1));
  return fd;
}

}  // namespace

sockaddr_in SocketAddress(IpAddress ip, uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(ip.value)}};
}

absl::StatusOr<UdpSocket> OpenReceiveSocket(IpAddress ip) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, NewReceiveSocket());
  const size_t buffer_bytes = GetOption(fd, SOL_SOCKET, SO_RCVBUF);
  for (uint16_t port = kUetPort; port < kUetPort + kEndpointsPerAddress; ++port) {
    if (Bind(fd, ip, port)) return UdpSocket{std::move(fd), port, buffer_bytes};
    if (errno != EADDRINUSE) return SystemError("cannot bind to " + ip.ToString());
  }
  return absl::ResourceExhaustedError(absl::StrCat("all ", kEndpointsPerAddress, " UDP ports from ",
                                                   kUetPort, " of ", ip.ToString(), " are in use"));
}

absl::StatusOr<UdpSocket> OpenTwinSocket(IpAddress ip, const UdpSocket& first) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, NewReceiveSocket());
  WEFT_RETURN_IF_ERROR(SetOption(first.fd, SOL_SOCKET, SO_REUSEPORT, 1));
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_REUSEPORT, 1));
  if (!Bind(fd, ip, first.port)) return SystemError("cannot bind again to " + ip.ToString());
  return UdpSocket{std::move(fd), first.port, first.receive_buffer_bytes};
}

absl::StatusOr<UdpSocket> OpenSendSocket(IpAddress ip) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, NewSocket());
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_SNDBUF, kWantedBufferBytes));
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_RCVBUF, 0));  // Nobody reads it.
  WEFT_RETURN_IF_ERROR(SetOption(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO));
  if (!Bind(fd, ip, 0)) return SystemError("cannot bind to " + ip.ToString());
  const uint16_t port = ntohs(LocalAddress(fd).sin_port);
  return UdpSocket{std::move(fd), port};
}

absl::StatusOr<KernelRoute> RouteTo(IpAddress destination) {
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor fd, NewSocket());
  const sockaddr_in address = SocketAddress(destination, kUetPort);
  if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return SystemError("no route to " + destination.ToString());
  }
  return KernelRoute{{ntohl(LocalAddress(fd).sin_addr.s_addr)}, GetOption(fd, SOL_IP, IP_MTU)};
}

}  // namespace weft
